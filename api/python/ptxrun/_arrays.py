"""Arrays, tensors and buffers as memory that a kernel works in."""

import sys
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._native import HOST_ARRAY

_WRITABLE, _READ_ONLY, _BROADCAST = range(3)


class Strided:
    """What `strided` returns."""

    def __init__(self, array: object) -> None:
        self.array: object = array


def strided(array: object) -> Strided:
    """Passes the address of an array's first element with its memory as it lies, for a kernel that takes strides."""
    return Strided(array)


class _TensorMemory:
    """Shows NumPy a tensor's elements as bytes, which works for every dtype and with autograd."""

    def __init__(self, tensor: Any) -> None:
        if not tensor.is_cpu:
            raise TypeError(f"the tensor is on '{tensor.device}', and must be on the CPU")
        if tensor.layout is not sys.modules["torch"].strided or tensor.is_nested:
            raise TypeError("the tensor must be dense")
        if tensor.is_conj() or tensor.is_neg():
            raise ValueError("the tensor's memory does not hold its values; call resolve_conj() and resolve_neg()")
        address = tensor.data_ptr()
        if address == 0 and tensor.numel() != 0:
            raise TypeError("the tensor has no memory of its own")
        size = tensor.element_size()
        self.tensor = tensor
        self.__array_interface__ = {
            "version": 3,
            # NumPy refuses a null pointer even for an empty array.
            "data": (address or id(self), False),
            "typestr": f"|V{size}",
            "shape": tuple(tensor.shape),
            "strides": None if tensor.is_contiguous() else tuple(size * each for each in tensor.stride()),
        }


def is_tensor(value: object) -> bool:
    # A program that has not imported PyTorch has no tensors.
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def view_of(value: object) -> NDArray[Any] | None:
    """The value's own memory as an array, or None if it has none."""
    if isinstance(value, np.ndarray):
        view = value if type(value) is np.ndarray else np.asarray(value)
    elif is_tensor(value):
        view = np.asarray(_TensorMemory(value))
    else:
        try:
            buffer = memoryview(value)  # type: ignore[arg-type]
        except TypeError:
            return None
        # NumPy cannot read every format, such as that of a ctypes structure with bit fields.
        is_plain = buffer.c_contiguous and buffer.format[0] not in ">!"
        view = np.frombuffer(buffer, np.uint8) if is_plain else np.asarray(buffer)
    if view.dtype.hasobject:
        raise TypeError(f"an array of {view.dtype} holds Python objects")
    return view


def _as_bits(array: NDArray[Any]) -> NDArray[np.void]:
    return array.view(f"V{array.itemsize}")


def packed(view: NDArray[Any]) -> NDArray[Any]:
    """A copy in C order and in the machine's byte order."""
    # NumPy would not copy a structure's padding.
    return _as_bits(view).copy() if view.dtype.isnative else view.astype(view.dtype.newbyteorder("="), order="C")


def _may_repeat_elements(view: NDArray[Any]) -> bool:
    reach = view.itemsize
    for stride, count in sorted(zip(map(abs, view.strides), view.shape, strict=True)):
        if count > 1 and stride < reach:
            return True
        reach += stride * (count - 1)
    return False


class Array:
    """The memory behind one pointer, which lies at `offset` in an argument."""

    __slots__ = ("access", "argument", "first", "needs_copy", "offset", "span", "view")

    def __init__(self, view: NDArray[Any], argument: int, offset: int, keeps_strides: bool) -> None:
        self.view, self.argument, self.offset = view, argument, offset
        self.first: int = view.ctypes.data
        start, end = self.first, self.first + view.nbytes
        flags = view.flags
        self.needs_copy = start != end and not (view.dtype.isnative and (flags.c_contiguous or keeps_strides))
        if self.needs_copy and keeps_strides:
            raise ValueError("an array in another byte order cannot be passed as it lies")
        if not flags.c_contiguous:
            reaches = [stride * (count - 1) for stride, count in zip(view.strides, view.shape, strict=True)]
            start += sum(each for each in reaches if each < 0)
            end = self.first + sum(each for each in reaches if each > 0) + view.itemsize
        if self.needs_copy and _may_repeat_elements(view):
            self.access = _BROADCAST
        else:
            self.access = _WRITABLE if flags.writeable else _READ_ONLY
        self.span = (start, end, self.access == _WRITABLE)

    def addend(self) -> int:
        """The pointer's distance from the start of the memory, which only negative strides give it."""
        return 0 if self.needs_copy else self.first - self.span[0]

    def in_place(self) -> bytes:
        start, end, _ = self.span
        return HOST_ARRAY.pack(start, end - start, self.argument, self.offset, self.access)

    def in_copy(self, copy: NDArray[Any]) -> bytes:
        return HOST_ARRAY.pack(copy.ctypes.data, copy.nbytes, self.argument, self.offset, self.access)

    def layout(self) -> object:
        return self.first, self.view.shape, self.view.strides, self.view.itemsize, self.view.dtype.isnative


class _Copy:
    """Stands for arguments that are the same view."""

    def __init__(self, twins: Sequence[Array], others: Sequence[Array]) -> None:
        self.array = min(twins, key=lambda each: each.access)
        self.data = packed(self.array.view)
        self.sharer = next((each for each in others if np.shares_memory(each.view, self.array.view)), None)
        self.before = self.data.copy() if self.sharer is not None else self.data

    def was_written_elsewhere(self) -> bool:
        return self.sharer is not None and bool((_as_bits(packed(self.array.view)) != _as_bits(self.before)).any())

    def write_back(self) -> bool:
        """Returns whether that has changed memory which another argument may show."""
        if self.array.access != _WRITABLE:
            return False
        view = self.array.view
        target = _as_bits(view) if view.dtype.isnative else view
        if self.sharer is None:
            np.copyto(target, self.data)
            return False
        changed = _as_bits(self.data) != _as_bits(self.before)
        np.copyto(target, self.data, where=changed)
        return bool(changed.any())


class Copies:
    """Contiguous copies of the arrays that need one."""

    def __init__(self, arrays: Sequence[Array]) -> None:
        self._copies: dict[object, _Copy] = {}
        records = []
        for array in arrays:
            if not array.needs_copy:
                records.append(array.in_place())
                continue
            layout = array.layout()
            if layout not in self._copies:
                twins = [each for each in arrays if each.needs_copy and each.layout() == layout]
                self._copies[layout] = _Copy(twins, [each for each in arrays if each not in twins])
            records.append(array.in_copy(self._copies[layout].data))
        self.records = b"".join(records)

    def write_back(self) -> None:
        if not self._copies:
            return
        copies = list(self._copies.values())
        stale = [each.was_written_elsewhere() for each in copies]
        changed = [each.write_back() for each in copies]
        for copy, was_stale, has_changed in zip(copies, stale, changed, strict=True):
            if copy.sharer is not None and (was_stale or has_changed):
                warnings.warn(
                    f"argument {copy.array.argument + 1} was passed as a contiguous copy, and shares memory with "
                    f"argument {copy.sharer.argument + 1}, so the kernel's writes to one did not show in the other "
                    "while it ran; pass a copy, or ptxrun.strided(array)",
                    RuntimeWarning,
                    stacklevel=6,
                )
                return
