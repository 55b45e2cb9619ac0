"""Numbers as the bytes of PTX's types, and back. What does not fit raises TypeError or ValueError."""

import math
import numbers
import struct
from collections.abc import Callable
from typing import Any

import numpy as np

_FLOATS = {"f16": struct.Struct("<e"), "f32": struct.Struct("<f"), "f64": struct.Struct("<d")}
_TYPE_OF_CLASS = {"float16": "f16", "bfloat16": "bf16", "float32": "f32", "float64": "f64"}
_INTEGER_CODES = {"i32": "i", "s32": "i", "u32": "I", "i64": "q", "s64": "q", "u64": "Q"}
_FLOAT_OF_SIZE = {4: "f32", 8: "f64"}


def is_float_type(type: str | None) -> bool:
    return type in _FLOATS or type == "bf16"


def _bfloat16(value: float) -> bytes:
    """Rounds once, to nearest even, where going through f32 would round twice."""
    if math.isfinite(value):
        ulp = 2.0 ** (max(math.frexp(value)[1], -125) - 8)
        value = math.copysign(round(value / ulp) * ulp, value)
    return _FLOATS["f32"].pack(value)[2:]


def _float_bytes(value: float, type: str) -> bytes:
    try:
        return _bfloat16(float(value)) if type == "bf16" else _FLOATS[type].pack(float(value))
    except OverflowError:
        raise ValueError(f"{value} is too large for {type}") from None


def _integer_bytes(value: int, type: str | None, size: int) -> bytes:
    sign, bits = ("u", 1) if type == "pred" else (type[0] if type else "i", 8 * size)
    least = 0 if sign == "u" else -(1 << bits - 1)
    end = 1 << bits - (sign == "s")
    if not least <= value < end:
        raise ValueError(f"{value} is outside the range {least} to {end - 1}")
    return value.to_bytes(size, "little", signed=value < 0)


def number_bytes(value: object, type: str | None, size: int, is_untyped: bool) -> bytes:
    """`type` is None if nothing tells what the parameter holds. `is_untyped` if it is declared as bits."""
    number = value
    if isinstance(value, np.generic):
        # Going through a Python float could change a NaN.
        if type is not None and _TYPE_OF_CLASS.get(value.__class__.__name__) == type:
            return value.tobytes()
        number = value.item()
        if is_untyped and value.itemsize == size and isinstance(number, (int, float)):
            # np.float64 is what arithmetic gives, so unlike the others it says nothing of what was meant.
            is_other_float = isinstance(number, float) and not is_float_type(type) and not isinstance(value, float)
            if type is None or is_other_float or isinstance(value, np.unsignedinteger):
                return value.tobytes()
    if not isinstance(number, (int, float)):
        if not isinstance(number, numbers.Real):
            raise TypeError(f"expected a number, not {value.__class__.__name__}")
        number = int(number) if isinstance(number, numbers.Integral) else float(number)
    if type is not None and is_float_type(type):
        return _float_bytes(number, type)
    if isinstance(number, int):
        return _integer_bytes(number, type, size)
    if type is not None:
        hint = "; a NumPy float of the parameter's size passes its bits" if is_untyped else ""
        raise TypeError(f"expected an integer, not the float {value}{hint}")
    if size not in _FLOAT_OF_SIZE:
        raise TypeError(f"nothing tells the format of this float; give a NumPy or ml_dtypes scalar of {size} bytes")
    return _float_bytes(number, _FLOAT_OF_SIZE[size])


def packers_for(type: str | None) -> dict[object, Callable[[Any], bytes]]:
    """Shortcuts for number_bytes, by a value's class. Each may give up with struct.error or OverflowError."""
    if type in _FLOATS:
        return {int: _FLOATS[type].pack, float: _FLOATS[type].pack}
    return {int: struct.Struct("<" + _INTEGER_CODES[type]).pack} if type in _INTEGER_CODES else {}


def number_from(data: bytes, type: str | None) -> int | float:
    if type == "bf16":
        data, type = bytes(2) + data, "f32"
    if type in _FLOATS:
        return float(_FLOATS[type].unpack(data)[0])
    if type == "pred":
        return any(data)
    return int.from_bytes(data, "little", signed=type is not None and type[0] == "s")


def dtype_of(type: str) -> "np.dtype[np.generic]":
    """For a type that variables may have. Bits are unsigned."""
    names = {"f16x2": "u4", "b128": "V16", "pred": "?"}
    return np.dtype(names.get(type) or {"s": "i", "f": "f"}.get(type[0], "u") + str(int(type[1:]) // 8))
