"""A module's `.global` and `.const` variables."""

import ctypes
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arguments import Arguments
from ._code import Code
from ._parameters import Parameter, declared_scalar
from ._scalars import dtype_of
from ._turns import in_turn


class Variables(Mapping[str, NDArray[Any]]):
    """The variables outside functions, by their names in PTX or in C++. They keep their values between launches."""

    def __init__(self, code: Code) -> None:
        self._code = code

    def __iter__(self) -> Iterator[str]:
        return iter(self._code.symbols("variable"))

    def __len__(self) -> int:
        return len(self._code.symbols("variable"))

    def __repr__(self) -> str:
        return f"<ptxrun.Variables {', '.join(self)}>"

    def __getitem__(self, name: str) -> NDArray[Any]:
        """A read-only copy, of the declared type. It has one axis for an array, and otherwise none."""
        handle, described = self._code.find("variable", name)

        def read() -> NDArray[Any]:
            found = handle.latest().find("variable", described["name"])
            values = np.frombuffer(bytes(_memory_of(found["address"], found["size"])), dtype_of(found["type"]))
            return values if found["is_array"] else values.reshape(())

        return in_turn(handle.state, read)

    def __setitem__(self, name: str, value: object) -> None:
        """Takes what a parameter of the variable's type takes, but for pointers."""
        handle, described = self._code.find("variable", name)

        def write() -> None:
            found = handle.latest().find("variable", described["name"])
            holds = None if found["is_array"] else declared_scalar(found["type"])
            variable = Parameter(found["name"], found["type"], found["size"], found["is_array"], "", holds)
            try:
                _memory_of(found["address"], found["size"])[:] = _bytes_for(variable, value)
            except (TypeError, ValueError) as error:
                kind = TypeError if isinstance(error, TypeError) else ValueError
                raise kind(f"variable '{variable}': {error}") from None

        in_turn(handle.state, write)


def _memory_of(address: int, size: int) -> memoryview:
    return memoryview((ctypes.c_ubyte * size).from_address(address)).cast("B")


def _bytes_for(variable: Parameter, value: object) -> bytes:
    # An array for a scalar of 8 bytes is its value here, and no pointer.
    if not variable.is_array and isinstance(value, np.ndarray) and value.size == 1:
        value = value.flat[0]
    if not variable.is_array and isinstance(value, bytes):
        value = np.void(value)
    arguments = Arguments()
    arguments.add(variable, value)
    if arguments.arrays:
        raise TypeError("it cannot hold an array's address, which lasts for only one launch")
    return arguments.values[0]
