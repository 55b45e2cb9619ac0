"""Computing in f32 and rounding once, as CUDA's kernels do for half precision, where the CPU's round midway."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from ptxrun_exec.pytorch.schemas import Arguments, Keywords, Schema, map_tensors, stored, tensors_in

WIDER = {torch.float16: torch.float32, torch.bfloat16: torch.float32, torch.complex32: torch.complex64}
_NO_KERNEL = re.compile(
    r"(not implemented for '|support tensors of type: |complex tensor, but got )(Half|BFloat16|ComplexHalf)"
)
# A GPU refuses half precision for these as well.
_LINEAR_ALGEBRA = re.compile(r"linalg_|cholesky|geqrf|ormqr|triangular_solve|lu_unpack")
_LEAST_WORTH_WIDENING = 2048


def wide(tensor: Any) -> Any:
    """Anything but a tensor of half precision is returned as it is."""
    return tensor.to(WIDER[tensor.dtype]) if isinstance(tensor, Tensor) and tensor.dtype in WIDER else tensor


def lacks_narrow_kernel(schema: Schema, error: Exception) -> bool:
    return bool(_NO_KERNEL.search(str(error))) and not _LINEAR_ALGEBRA.search(schema.name)


def _result_type(schema: Schema, args: Arguments, kwargs: Keywords) -> torch.dtype | None:
    """The real type that results in f32 are rounded to, if any."""
    asked = schema.argument("dtype", args, kwargs)
    inputs = [each for each in tensors_in(args) if each.is_floating_point() or each.is_complex()]
    types = [asked] if asked else [each.dtype for each in [each for each in inputs if each.dim()] or inputs]
    real_types = {each.to_real() for each in types or [each.dtype for each in tensors_in(kwargs)]}
    return real_types.pop() if len(real_types) == 1 and real_types <= WIDER.keys() else None


def compute_widened(
    schema: Schema,
    compute: Callable[..., Any],
    args: Arguments,
    kwargs: Keywords,
    typed_like: Sequence[str | None] | None = None,
) -> Any:
    """`typed_like` names the argument whose type each result has. Results beyond its names stay wide."""
    copies = {id(each): wide(each) for each in tensors_in(args, kwargs)}

    def widen(value: Any) -> Any:
        return (
            WIDER.get(value, value) if isinstance(value, torch.dtype) else map_tensors(lambda t: copies[id(t)], value)
        )

    results = compute(*map(widen, args), **{name: widen(each) for name, each in kwargs.items()})
    written = {id(copies[id(each)]): each for each in schema.written(args, kwargs)}
    for tensor in written.values():
        if (copy := copies[id(tensor)]) is not tensor:
            stored(copy, tensor)

    def narrow(result: Tensor, real_type: torch.dtype | None) -> Tensor:
        if id(result) in written:
            return written[id(result)]
        if real_type is None or result.dtype not in WIDER.values():
            return result
        return result.to(real_type.to_complex() if result.is_complex() else real_type)

    if typed_like is None:
        real_type = _result_type(schema, args, kwargs)
        return map_tensors(lambda result: narrow(result, real_type), results)
    models = [schema.argument(name, args, kwargs) if name else None for name in typed_like]
    return tuple(
        result if result is None or model is None else narrow(result, model.dtype)
        for result, model in zip(results, [*models, *[None] * len(results)], strict=False)
    )


def widened(schema: Schema, compute: Callable[..., Any], typed_like: Sequence[str | None] | None) -> Callable[..., Any]:
    def either(*args: Any, **kwargs: Any) -> Any:
        for tensor in tensors_in(args):
            if tensor.dtype in WIDER:
                return compute_widened(schema, compute, args, kwargs, typed_like)
        return compute(*args, **kwargs)

    return either


def widened_for_speed(schema: Schema, compute: Callable[..., Any]) -> Callable[..., Any]:
    """For matrix multiplications, which a CPU without half-precision instructions does far faster in f32."""
    has_instructions = {
        torch.bfloat16: torch.ops.mkldnn._is_mkldnn_bf16_supported(),
        torch.float16: torch.ops.mkldnn._is_mkldnn_fp16_supported(),
    }
    slow_types = {dtype for dtype, is_fast in has_instructions.items() if not is_fast}

    def either(*args: Any, **kwargs: Any) -> Any:
        operand = args[1]
        if operand.dtype in slow_types and operand.numel() >= _LEAST_WORTH_WIDENING and args[0].dtype is operand.dtype:
            return compute_widened(schema, compute, args, kwargs)
        return compute(*args, **kwargs)

    return either if slow_types else compute
