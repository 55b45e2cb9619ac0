"""Kernels and functions, and their launches."""

import operator
import struct
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _progress
from ._arguments import Arguments
from ._arrays import Copies
from ._errors import Answer, exception_for
from ._native import SHAPE, Handle
from ._parameters import Parameter, bytes_of, parameters_of
from ._scalars import dtype_of, number_from, packers_for
from ._turns import in_turn

Extent = SupportsIndex | Sequence[SupportsIndex]

_ONE_THREAD = SHAPE.pack(1, 1, 1, 1, 1, 1, 0, 0, 0, 0, False)


def whole_number(value: Any, name: str, least: int, bits: int = 32) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {value!r}") from None
    if not least <= number < 1 << bits:
        raise ValueError(f"{name} must be from {least} to {(1 << bits) - 1}, not {number}")
    return number


def _dimensions(extent: Extent, name: str) -> list[int]:
    if type(extent) is int and 0 < extent < 1 << 32:
        return [extent, 1, 1]
    if not isinstance(extent, (tuple, list)):
        return [whole_number(extent, name, 1), 1, 1]
    if not 1 <= len(extent) <= 3:
        raise ValueError(f"{name} has 1 to 3 dimensions, not {len(extent)}")
    return [whole_number(each, f"each size of {name}", 1) for each in extent] + [1] * (3 - len(extent))


class _Routine:
    def __init__(self, handle: Handle, described: Answer) -> None:
        self._place: tuple[Handle, int] = (handle, described["routine"])
        self.name: str = described["name"]
        """The symbol in PTX."""
        self.source_name: str = described["signature"]
        """The symbol, demangled."""
        self.parameters: tuple[Parameter, ...] = parameters_of(
            described["inputs"], self.source_name, described.get("types", ())[1:]
        )
        self._packers = [packers_for(each.holds) for each in self.parameters]

    def __repr__(self) -> str:
        return f"<ptxrun.{type(self).__name__} {self.name}({', '.join(map(str, self.parameters))})>"

    def _convert(self, values: Sequence[object]) -> Arguments:
        if len(values) != len(self.parameters):
            count = f"{len(self.parameters)} argument{'' if len(self.parameters) == 1 else 's'}"
            raise TypeError(f"{self.name} takes {count}, not {len(values)}: ({', '.join(map(str, self.parameters))})")
        arguments = Arguments()
        for parameter, packers, value in zip(self.parameters, self._packers, values, strict=True):
            if pack := packers.get(type(value)):
                try:
                    arguments.values.append(pack(value))
                    continue
                except (struct.error, OverflowError):
                    pass
            try:
                arguments.add(parameter, value)
            except (TypeError, ValueError) as error:
                kind = TypeError if isinstance(error, TypeError) else ValueError
                raise kind(f"argument {len(arguments.values) + 1} of {self.name}, for '{parameter}': {error}") from None
        return arguments

    def _run(self, shape: bytes, arguments: Arguments) -> None:
        def launch() -> Answer:
            handle, address = self._place
            if handle.successor is not None:
                handle = handle.latest()
                address = handle.find("kernel" if isinstance(self, Kernel) else "function", self.name)["routine"]
                self._place = handle, address
            copies = Copies(arguments.arrays)
            try:
                return _progress.run(handle, address, shape, b"".join(arguments.values), copies.records)
            finally:
                copies.write_back()

        answer = in_turn([each.span for each in arguments.arrays] + self._place[0].latest().state, launch)
        for text in answer.get("warnings", ()):
            warnings.warn(text, RuntimeWarning, stacklevel=3)
        if "status" in answer:
            raise exception_for(answer, self.name)


class Kernel(_Routine):
    """An `.entry`. Launch it as in Numba: `kernel[grid, block, stream, shared](arguments...)`."""

    def __getitem__(
        self,
        configuration: tuple[Extent, Extent]
        | tuple[Extent, Extent, object]
        | tuple[Extent, Extent, object, SupportsIndex],
    ) -> "Launcher":
        if not isinstance(configuration, tuple) or not 2 <= len(configuration) <= 4:
            raise TypeError("a launch is kernel[grid, block], then perhaps a stream, and bytes of shared memory")
        grid, block, stream, shared = (*configuration, 0, 0)[:4]
        # Any stream will do, since a launch is over when it returns. A number is more likely CUDA C++'s third value.
        if isinstance(stream, (int, np.integer)) and stream != 0:
            raise ValueError(f"the third value is a stream; for shared memory write kernel[grid, block, 0, {stream}]")
        return self.configure(grid, block, shared=shared)

    if not TYPE_CHECKING:

        def __call__(self, *_: object) -> None:
            raise TypeError(f"{self.name} needs a grid and a block: kernel[grid, block](arguments...)")

    def configure(
        self,
        grid: Extent,
        block: Extent,
        *,
        shared: SupportsIndex = 0,
        cluster: Extent | None = None,
        cooperative: bool = False,
    ) -> "Launcher":
        """The same as `kernel[grid, block]`, with the rest of a launch's flags."""
        shape = SHAPE.pack(
            *_dimensions(grid, "the grid"),
            *_dimensions(block, "the block"),
            *((0, 0, 0) if cluster is None else _dimensions(cluster, "the cluster")),
            whole_number(shared, "the size of shared memory", 0),
            bool(cooperative),
        )
        return Launcher(self, shape)


class Launcher:
    """A kernel with its grid and block. It can be called any number of times."""

    def __init__(self, kernel: Kernel, shape: bytes) -> None:
        self._kernel = kernel
        self._shape = shape

    def __call__(self, *arguments: object) -> None:
        """Runs the kernel to its end. Raises Finding for a fault or a sanitizer's report."""
        self._kernel._run(self._shape, self._kernel._convert(arguments))


class Function(_Routine):
    """A `.func`, which runs in one thread when it is called."""

    def __init__(self, handle: Handle, described: Answer) -> None:
        super().__init__(handle, described)
        self.results: tuple[Parameter, ...] = parameters_of(described["results"])
        if "result_element" in described and len(self.results) == 1:
            self.results = (_as_in_source(self.results[0], described["types"][0], described["result_element"]),)

    def __call__(self, *arguments: object, returns: DTypeLike | Sequence[DTypeLike] | None = None) -> Any:
        """Returns None, the result, or a tuple of results. `returns` is a dtype for each, if PTX does not tell it."""
        converted = self._convert(arguments)
        dtypes = self._result_dtypes(returns)
        buffers = [np.zeros(each.size, np.uint8) for each in self.results]
        for buffer in buffers:
            converted.add_pointer(buffer)
        self._run(_ONE_THREAD, converted)
        values = tuple(map(_result_from, buffers, self.results, dtypes))
        return values if len(values) > 1 else values[0] if values else None

    def _result_dtypes(self, returns: Any) -> "list[np.dtype[Any] | None]":
        if returns is None:
            return [None] * len(self.results)
        is_several = len(self.results) > 1 and isinstance(returns, tuple | list)
        dtypes: list[np.dtype[Any] | None] = []
        given = returns if is_several else [returns]
        if len(given) != len(self.results):
            raise TypeError(f"{self.name} has {len(self.results)} results, but returns= has {len(given)} types")
        for dtype, result in zip(map(np.dtype, given), self.results, strict=True):
            # A function's narrow integers are widened.
            is_narrow = dtype.kind in "iub" and dtype.itemsize < result.size and not result.is_array
            is_whole = dtype.itemsize == result.size or (result.is_array and result.size % max(dtype.itemsize, 1) == 0)
            if dtype.hasobject or not dtype.itemsize or not (is_whole or is_narrow):
                raise ValueError(f"'{result}' has {result.size} bytes, which cannot be read as {dtype}")
            dtypes.append(dtype)
        return dtypes


def _as_in_source(result: Parameter, source_type: str, element: str) -> Parameter:
    """Gives a result the type that the compiler told. A narrow integer has been widened, with its sign."""
    if source_type == "bool":
        return replace(result, holds="pred")
    if not result.is_array or bytes_of(element) == result.size:
        return replace(result, holds=element)
    # NumPy has no bfloat16, so a vector of those comes as bits.
    return replace(result, type=element.replace("bf", "b"), holds=None)


def _result_from(data: NDArray[np.uint8], result: Parameter, dtype: "np.dtype[Any] | None") -> object:
    if dtype is not None:
        values = np.frombuffer(data, dtype)
        return values if result.is_array and len(values) > 1 else values[0]
    if result.is_array and result.holds is None:
        return data.view(dtype_of(result.type))
    return number_from(data.tobytes(), result.holds)
