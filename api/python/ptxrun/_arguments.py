"""Python values as the bytes of a launch's arguments."""

import ctypes

import numpy as np

from ._arrays import Array, Strided, is_tensor, packed, view_of
from ._parameters import Parameter, bytes_of, declared_scalar
from ._scalars import dtype_of, is_float_type, number_bytes

POINTER_BYTES = 8
_NUMBERS = (int, float, np.number)
_HOST_POINTERS = (ctypes.c_void_p, ctypes.c_char_p, ctypes.c_wchar_p, ctypes._Pointer)
_NO_HOST_ADDRESSES = "a kernel cannot use the host's addresses; pass the array itself"
_CTYPES_VALUES = (ctypes._SimpleCData, ctypes.Structure, ctypes.Union, ctypes.Array)


def _takes_pointer(parameter: Parameter) -> bool:
    return (
        parameter.size == POINTER_BYTES
        and not parameter.is_array
        and not is_float_type(parameter.holds)
        and parameter.pointee != "shared"
    )


def _require_size(data: bytes, size: int) -> bytes:
    if len(data) != size and (size != 0 or not data):
        raise ValueError(f"expected {size or 'some'} bytes, not {len(data)}")
    return data


class Arguments:
    """Collects the bytes of one argument after another, and the arrays that they point to."""

    __slots__ = ("arrays", "values")

    def __init__(self) -> None:
        self.values: list[bytes] = []
        self.arrays: list[Array] = []

    def add(self, parameter: Parameter, value: object) -> None:
        """Raises TypeError or ValueError, with a message that does not name the parameter."""
        if parameter.is_array:
            self.values.append(self._array(parameter, value))
        elif (isinstance(value, np.ndarray) or is_tensor(value)) and _takes_pointer(parameter):
            self.values.append(self._pointer(value, 0))
        else:
            self.values.append(self._scalar(parameter, value))

    def add_pointer(self, value: object) -> None:
        self.values.append(self._pointer(value, 0))

    def _pointer(self, value: object, offset: int) -> bytes:
        if value is None:
            return bytes(POINTER_BYTES)
        target = value.array if isinstance(value, Strided) else value
        view = view_of(target)
        if view is None:
            raise TypeError(f"expected an array, a tensor, a buffer, None or an integer, not {type(target).__name__}")
        array = Array(view, len(self.values), offset, keeps_strides=target is not value)
        self.arrays.append(array)
        return array.addend().to_bytes(POINTER_BYTES, "little")

    def _scalar(self, parameter: Parameter, value: object) -> bytes:
        if isinstance(value, _NUMBERS):
            pass
        elif isinstance(value, np.void):
            return _require_size(value.tobytes(), parameter.size)
        elif isinstance(value, _HOST_POINTERS):
            raise TypeError(_NO_HOST_ADDRESSES)
        elif isinstance(value, ctypes._SimpleCData):
            value = value.value
        elif _takes_pointer(parameter) and not isinstance(value, np.generic):
            return self._pointer(value, 0)
        elif isinstance(value, bytes):
            return _require_size(value, parameter.size)
        elif isinstance(value, np.ndarray) and value.ndim == 0:
            value = value[()]
        elif is_tensor(value) and value.ndim == 0:  # type: ignore[attr-defined]
            value = value.item()  # type: ignore[attr-defined]
        return number_bytes(value, parameter.holds, parameter.size, parameter.type[0] == "b")

    def _array(self, parameter: Parameter, value: object) -> bytes:
        """A structure, a vector or an array, by value."""
        element_size = bytes_of(parameter.type)
        if isinstance(value, tuple) and parameter.type == "b8":
            return _require_size(self._structure(value, 0), parameter.size)
        has_number_type = not parameter.type.startswith("b") and parameter.type != "f16x2"
        if has_number_type and is_tensor(value):
            value = value.flatten().tolist()  # type: ignore[attr-defined]
        elif has_number_type and isinstance(value, np.ndarray) and value.dtype != dtype_of(parameter.type):
            value = list(value.flat)
        if isinstance(value, tuple | list):
            count = parameter.size // element_size
            if count not in (0, len(value)):
                raise ValueError(f"expected {count} numbers, not {len(value)}")
            holds, is_untyped = declared_scalar(parameter.type), parameter.type[0] == "b"
            data = b"".join(number_bytes(each, holds, element_size, is_untyped) for each in value)
            return _require_size(data, parameter.size)
        is_number = isinstance(value, int | float | np.generic) and not isinstance(value, np.void | np.complexfloating)
        if is_number and parameter.holds is not None:
            return number_bytes(value, parameter.holds, parameter.size, True)
        view = view_of(np.asarray(value) if isinstance(value, np.generic) else value)
        if view is None:
            raise TypeError(
                f"expected {parameter.size} bytes as a NumPy scalar or array, a ctypes structure, bytes or a tuple, "
                f"not {type(value).__name__}"
            )
        return _require_size(packed(view).tobytes(), parameter.size)

    def _structure(self, members: tuple[object, ...], start: int) -> bytes:
        """Lays them out as C does, from `start` in the argument."""
        data = b""
        for member in members:
            data += bytes(-len(data) % _alignment_of(member))
            if isinstance(member, tuple):
                data += self._structure(member, start + len(data))
            elif isinstance(member, np.generic):
                data += member.tobytes()
            elif isinstance(member, _HOST_POINTERS):
                raise TypeError(_NO_HOST_ADDRESSES)
            elif isinstance(member, (bytes, *_CTYPES_VALUES)):
                data += bytes(member)
            else:
                data += self._pointer(member, start + len(data))
        return data + bytes(-len(data) % _alignment_of(members))


def _alignment_of(member: object) -> int:
    if isinstance(member, tuple):
        return max(map(_alignment_of, member), default=1)
    if isinstance(member, np.generic):
        # CUDA aligns a complex number to its whole size.
        return member.itemsize if isinstance(member, np.complexfloating) else member.dtype.alignment
    if isinstance(member, int | float):
        raise TypeError(f"a member of a structure needs a type: write np.int32(1) or np.float32(1), not {member}")
    if isinstance(member, bytes):
        return 1
    return ctypes.alignment(member) if isinstance(member, _CTYPES_VALUES) else POINTER_BYTES
