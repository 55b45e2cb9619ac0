"""Tells the sanitizer which bytes an operator writes, which it made from unwritten ones, and which it uses."""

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

# These only move or add elements, so running one on flags in place of its data shows where the unwritten ones go.
_MOVES = frozenset(
    """
    cat clone copy fill flip gather index index_add index_copy index_fill index_select _index_put_impl masked_fill
    masked_scatter masked_select put roll scatter scatter_add take tril triu where zero
    """.split()
)
_SELECTORS = frozenset(("condition", "index", "indices", "mask"))
_DATA_SCALARS = frozenset(("other", "value"))
_REDUCTIONS = frozenset(
    """
    all amax amin aminmax any argmax argmin count_nonzero linalg_vector_norm logsumexp max mean min nansum norm prod std
    std_mean sum var var_mean
    """.split()
)
# Each element of the result depends on its whole line.
_NORMALIZATIONS = frozenset(("_softmax", "_log_softmax"))
_PRODUCTS = frozenset(("mm", "bmm", "addmm", "baddbmm"))
# An integer or boolean operand that is written, and has this truth, decides the result alone.
_DECIDED_BY = {"bitwise_and": False, "logical_and": False, "mul": False, "logical_or": True}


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


def _first_unwritten(*values: Any) -> int:
    """The address of an unwritten element among the tensors, or 0."""
    for tensor in filter(_spans_unwritten, tensors_in(*values)):
        flags = _element_flags(tensor)
        if flags.any():
            place = torch.unravel_index(flags.reshape(-1).byte().argmax(), flags.shape) if flags.dim() else ()
            offset = sum(int(index) * stride for index, stride in zip(place, tensor.stride(), strict=True))
            return int(tensor.data_ptr() + offset * tensor.itemsize)
    return 0


def _report_uses(schema: Schema, args: Arguments, kwargs: Keywords) -> None:
    used: Any = None
    what = f"aten::{schema.name}"
    if schema.name == "copy_" and not args[0].is_cuda:
        used, what = args[1], "a copy to the host"
    elif schema.name in ("equal", "nonzero"):
        used = args
    elif schema.name.rstrip("_") in _MOVES and torch.Tag.pointwise not in schema.overload.tags:
        used = [schema.argument(name, args, kwargs) for name in sorted(_SELECTORS)]
    if address := _first_unwritten(used):
        driver.report_unwritten(what.encode(), address)


def _set_flags(tensor: Tensor, flags: Tensor | None, source: int) -> None:
    """None stands for all written. `source` is the address of an unwritten byte that the others came from."""
    if not _has_memory(tensor):
        return
    if flags is None and extent_of(tensor) == tensor.numel():
        driver.set_unwritten(tensor.data_ptr(), tensor.nbytes, None, 0)
    elif flags is not None or _spans_unwritten(tensor):
        everything, rows = _byte_flags(tensor)
        rows.fill_(False)
        if flags is not None:
            rows.masked_fill_(flags.unsqueeze(-1), True)
        driver.set_unwritten(tensor.data_ptr(), len(everything), everything.data_ptr(), source)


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
    if torch.Tag.pointwise in schema.overload.tags:
        for selector in tensors_in([schema.argument(name, args, kwargs) for name in _SELECTORS]):
            flags = flags | _element_flags(selector)
    return flags


def _pointwise_flags(family: str, args: Arguments) -> Tensor:
    inputs = list(tensors_in(args))
    own = [_element_flags(each) for each in inputs]
    flags = torch.stack(torch.broadcast_tensors(*own)).any(0)
    are_booleans = all(each.dtype is torch.bool for each in inputs)
    deciding = True if family == "bitwise_or" and are_booleans else _DECIDED_BY.get(family)
    if deciding is not None and not any(each.is_floating_point() or each.is_complex() for each in inputs):
        for tensor, is_unwritten in zip(inputs, own, strict=True):
            flags = flags & (is_unwritten | (host_view(tensor).bool() != deciding))
    return flags


def _reduced_flags(schema: Schema, args: Arguments, kwargs: Keywords) -> Tensor:
    flags = _element_flags(args[0])
    dim = schema.argument("dim", args, kwargs)
    dims = [dim] if isinstance(dim, int) else list(dim or range(flags.dim()))
    if schema.name in _NORMALIZATIONS:
        return flags.any(dims, keepdim=True).expand(flags.shape)
    return flags.any(dims, keepdim=bool(schema.argument("keepdim", args, kwargs)))


def _product_flags(schema: Schema, args: Arguments, kwargs: Keywords) -> Tensor:
    *added, left, right = map(_element_flags, tensors_in(args))
    flags = left.any(-1, keepdim=True) | right.any(-2, keepdim=True)
    return flags | added[0] if added and schema.argument("beta", args, kwargs) != 0 else flags


def _result_flags(schema: Schema, args: Arguments, kwargs: Keywords) -> Tensor | None:
    """None unless some of the result is known to be unwritten."""
    if schema.name == "copy_" and not isinstance(args[1], Tensor):
        return None
    family = schema.name.rstrip("_")
    try:
        if family in _MOVES and "reduce" not in schema.positions:
            return _moved_flags(schema, args, kwargs)
        if torch.Tag.pointwise in schema.overload.tags or family == "_to_copy":
            return _pointwise_flags(family, args)
        if family in _REDUCTIONS or family in _NORMALIZATIONS:
            return _reduced_flags(schema, args, kwargs)
        if family in _PRODUCTS:
            return _product_flags(schema, args, kwargs)
    except (RuntimeError, IndexError):
        # The operator itself is about to refuse the same arguments.
        return None
    return None


def follow(schema: Schema, args: Arguments, kwargs: Keywords) -> Callable[[Any], None]:
    """Call it before the operator runs, and what it returns with the results."""
    flags, source = None, 0
    tensors = list(tensors_in(args, kwargs))
    if any(map(_spans_unwritten, tensors)) and all(map(is_plain, tensors)):
        _report_uses(schema, args, kwargs)
        flags = _result_flags(schema, args, kwargs)
        if flags is not None and flags.any():
            source = _first_unwritten(args[1] if schema.name == "copy_" else tensors)

    def update(results: Any) -> None:
        outputs = {id(each): each for each in (*schema.written(args, kwargs), *tensors_in(results))}
        for output in outputs.values():
            for part in parts_of(output):
                _set_flags(part, flags if source and flags is not None and flags.shape == part.shape else None, source)

    return update
