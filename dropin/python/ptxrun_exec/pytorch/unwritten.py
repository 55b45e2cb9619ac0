"""Tells the sanitizer which bytes an operator writes, and which of them it only made from unwritten ones."""

import ctypes
import os
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ptxrun_exec import driver
from ptxrun_exec.pytorch.layouts import is_plain, parts_of
from ptxrun_exec.pytorch.memory import CPU, extent_of, host_view
from ptxrun_exec.pytorch.schemas import Arguments, Keywords, Schema, tensors_in

IS_TRACKED = os.environ.get("PTXRUN_SANITIZE") == "on"

# These only move elements, so running one on flags in place of its data shows where the unwritten ones go.
_MOVES = frozenset(
    """
    cat clone copy fill flip gather index index_copy index_fill index_select _index_put_impl masked_fill masked_scatter
    masked_select put roll scatter take tril triu where zero
    """.split()
)
_SELECTORS = frozenset(("condition", "index", "indices", "mask"))
_DATA_SCALARS = frozenset(("other", "value"))


def _byte_flags(tensor: Tensor) -> tuple[Tensor, Tensor]:
    """Which bytes are unwritten, from its first to its last; and a view of the same with a row for each element."""
    size = tensor.itemsize
    flags = torch.empty(extent_of(tensor) * size, dtype=torch.bool, device=CPU)
    driver.get_unwritten(tensor.data_ptr(), len(flags), flags.data_ptr(), ctypes.c_bool())
    return flags, flags.as_strided((*tensor.shape, size), (*(stride * size for stride in tensor.stride()), 1))


def _has_memory(tensor: Tensor) -> bool:
    return tensor.is_cuda and is_plain(tensor) and tensor.data_ptr() != 0


def _spans_unwritten(tensor: Tensor) -> bool:
    found = ctypes.c_bool()
    if _has_memory(tensor):
        driver.get_unwritten(tensor.data_ptr(), extent_of(tensor) * tensor.itemsize, None, found)
    return found.value


def _element_flags(tensor: Tensor) -> Tensor:
    if not _spans_unwritten(tensor):
        return torch.zeros(tensor.shape, dtype=torch.bool, device=CPU)
    return _byte_flags(tensor)[1].all(-1)


def _set_flags(tensor: Tensor, flags: Tensor | None) -> None:
    """None stands for all written."""
    if not _has_memory(tensor):
        return
    if flags is None and extent_of(tensor) == tensor.numel():
        driver.set_unwritten(tensor.data_ptr(), tensor.nbytes, None)
    elif flags is not None or _spans_unwritten(tensor):
        everything, rows = _byte_flags(tensor)
        rows.fill_(False)
        if flags is not None:
            rows.masked_fill_(flags.unsqueeze(-1), True)
        driver.set_unwritten(tensor.data_ptr(), len(everything), everything.data_ptr())


def _moved_flags(schema: Schema, args: Arguments, kwargs: Keywords) -> Tensor:
    def flags_for(name: str, value: Any) -> Any:
        if isinstance(value, list):
            return [flags_for(name, each) for each in value]
        if not isinstance(value, Tensor):
            return False if name in _DATA_SCALARS else value
        if name in _SELECTORS:
            return host_view(value)
        return _element_flags(value)

    flags: Tensor = schema.overload(
        *[flags_for(parameter.name, value) for parameter, value in zip(schema.parameters, args, strict=False)],
        **{name: flags_for(name, value) for name, value in kwargs.items()},
    )
    return flags


def _result_flags(schema: Schema, args: Arguments, kwargs: Keywords) -> Tensor | None:
    """None unless some of the result is known to be unwritten."""
    tensors = list(tensors_in(args, kwargs))
    if not any(map(_spans_unwritten, tensors)) or not all(map(is_plain, tensors)):
        return None
    if schema.name == "copy_" and not isinstance(args[1], Tensor):
        return None
    if schema.name.rstrip("_") in _MOVES and "reduce" not in schema.positions:
        try:
            return _moved_flags(schema, args, kwargs)
        except (RuntimeError, IndexError):
            # The operator itself is about to refuse the same arguments.
            return None
    if torch.Tag.pointwise in schema.overload.tags or schema.name == "_to_copy":
        inputs = [_element_flags(each) for each in tensors_in(args)]
        try:
            return torch.stack(torch.broadcast_tensors(*inputs)).any(0)
        except RuntimeError:
            return None
    return None


def follow(schema: Schema, args: Arguments, kwargs: Keywords) -> Callable[[Any], None]:
    """Call it before the operator runs, and what it returns with the results."""
    flags = _result_flags(schema, args, kwargs)

    def update(results: Any) -> None:
        outputs = {id(each): each for each in (*schema.written(args, kwargs), *tensors_in(results))}
        for output in outputs.values():
            for part in parts_of(output):
                _set_flags(part, flags if flags is not None and flags.shape == part.shape else None)

    return update
