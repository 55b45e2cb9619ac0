"""Tells the sanitizer which memory an operator uses in its stream, so that it finds a missing wait."""

import ctypes
import os
import re
import sys
import weakref
from collections.abc import Iterator
from ctypes import c_bool, c_char_p, c_size_t, c_uint64, c_void_p
from typing import Any

import torch
from torch import Tensor

from ptxrun_exec import driver
from ptxrun_exec.pytorch import device
from ptxrun_exec.pytorch.host_operator import HostOperator
from ptxrun_exec.pytorch.layouts import is_plain
from ptxrun_exec.pytorch.schemas import Arguments, Keywords, Schema, tensors_in

IS_CHECKED = os.environ.get("PTXRUN_SANITIZE") == "on"

# These use only the shape of their first argument, or only the elements that other arguments select.
_PARTIAL = re.compile(r"_like$|^new_|^resize|index|scatter|gather|^masked_(fill|select)|embedding|^take|^put_|^tri[lu]")
# These read a result back, although no tag says so.
_WAITING = re.compile(r"^_?linalg_|^_?unique|^histc|^multinomial|^_?ctc_loss")
_WAITING_TAGS = (torch.Tag.dynamic_output_shape, torch.Tag.data_dependent_output)
_LIBRARY_FOLDERS = tuple(os.path.dirname(str(each.__file__)) + os.sep for each in (torch, driver))

_lend = driver.library.ptxrunLendOperands
_lend.argtypes = c_void_p, c_size_t
_note = driver.library.ptxrunNoteOperator
_note.argtypes = c_void_p, c_char_p, c_char_p, c_void_p, c_size_t, c_bool
_forget_pinned = driver.library.ptxrunForgetPinned
_forget_pinned.argtypes = (c_uint64,)

_pinned_in_use: set[int] = set()


def _with_memory(*values: Any) -> Iterator[Tensor]:
    return (each for each in tensors_in(*values) if is_plain(each) and each.numel() and each.data_ptr())


def _layout(tensor: Tensor, writes: bool) -> list[int]:
    """As dropin/driver/order/operators.cpp reads it."""
    row = tensor.itemsize
    axes: list[int] = []
    for stride, count in sorted(zip(tensor.stride(), tensor.shape, strict=True)):
        step = stride * tensor.itemsize
        if step <= row:
            row += (count - 1) * step
        elif count > 1:
            axes[:0] = count, step
    return [writes, tensor.data_ptr(), row, len(axes) // 2, *axes]


def _caller() -> bytes:
    """The innermost line that is not PyTorch's or ours. Autograd's threads have none."""
    frame: Any = sys._getframe()
    while frame is not None and frame.f_code.co_filename.startswith(_LIBRARY_FOLDERS):
        frame = frame.f_back
    return os.fsencode(f"{frame.f_code.co_filename}:{frame.f_lineno}") if frame is not None else b"autograd"


def _waits(schema: Schema, args: Arguments, kwargs: Keywords, tensors: list[Tensor]) -> bool:
    """Whether on a GPU the host would wait for the stream."""
    if schema.name in ("copy_", "_to_copy"):
        return not all(each.is_cuda for each in tensors) and not schema.argument("non_blocking", args, kwargs)
    if any(not each.is_cuda and each.dim() for each in tensors):
        return True
    if "index" in schema.name:
        indices = tensors_in(schema.argument("indices", args, kwargs))
        return any(each.dtype in (torch.bool, torch.uint8) for each in indices)
    return any(tag in schema.overload.tags for tag in _WAITING_TAGS) or bool(_WAITING.match(schema.name))


def _release_pinned(address: int) -> None:
    _pinned_in_use.discard(address)
    _forget_pinned(address)


def _keep_track_of_pinned(tensor: Tensor) -> None:
    storage = tensor.untyped_storage()
    if storage.data_ptr() not in _pinned_in_use:
        _pinned_in_use.add(storage.data_ptr())
        weakref.finalize(storage, _release_pinned, storage.data_ptr()).atexit = False


def _wait_for_other_devices(tensors: list[Tensor]) -> bool:
    """A copy between devices follows both current streams, and holds both up. Waiting for them gives no less order."""
    others = {each.get_device() for each in tensors if each.is_cuda} - {device.current()}
    for index in others:
        torch.cuda.current_stream(index).synchronize()
    return bool(others)


def _words(values: list[int]) -> tuple[Any, int]:
    return (ctypes.c_uint64 * len(values))(*values), len(values)


def run(operator: HostOperator, args: Arguments, kwargs: Keywords, stream: int) -> Any:
    schema = operator.schema
    operands = list(_with_memory(args, kwargs))
    waits = device.IS_ONE_OF_SEVERAL and _wait_for_other_devices(operands)
    used: list[int] = []
    _lend(*_words([each.data_ptr() for each in operands]))
    try:
        results = operator.run(args, kwargs)
        written = list(_with_memory(list(schema.written(args, kwargs))))
        skipped = args[0] if args and _PARTIAL.search(schema.name) else None
        storages = {each.untyped_storage().data_ptr() for each in (*operands, *written)}
        made = [each for each in _with_memory(results) if each.untyped_storage().data_ptr() not in storages]
        waits = waits or _waits(schema, args, kwargs, [*operands, *made])
        # An output may have been resized, so the layouts are taken now.
        for tensors, writes in (([*written, *made], True), (list(_with_memory(args, kwargs)), False)):
            for tensor in tensors:
                if tensor is skipped or (not writes and any(tensor is each for each in written)):
                    continue
                if not tensor.is_cuda:
                    if schema.name not in ("copy_", "_to_copy") or not tensor.is_pinned():
                        continue
                    _keep_track_of_pinned(tensor)
                used += _layout(tensor, writes)
        return results
    finally:
        _note(stream, f"aten::{schema.name}".encode(), _caller(), *_words(used), waits)
