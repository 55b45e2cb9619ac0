"""Softmax and the norms. On a GPU, they compute half precision in f32, and keep their statistics in f32."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ptxrun_exec.pytorch.cuda_kernels.registry import computes, round_once
from ptxrun_exec.pytorch.memory import CPU
from ptxrun_exec.pytorch.precision import WIDER, wide

aten = torch.ops.aten
_LONG_ROW = 1024

round_once(
    "_batch_norm_with_update _native_batch_norm_legit native_batch_norm cudnn_batch_norm _fused_rms_norm", "input"
)
round_once("native_layer_norm_backward", "input", "weight", "bias")
round_once("native_batch_norm_backward batch_norm_backward cudnn_batch_norm_backward", "input", "weight", "weight")
round_once("_fused_rms_norm_backward", "input", "weight")
round_once("native_group_norm native_group_norm_backward")


@computes("_softmax", out="_softmax.out")
def softmax(tensor: Tensor, dim: int, half_to_float: bool) -> Tensor:
    return torch._softmax(wide(tensor) if half_to_float else tensor, dim, False)


@computes("_log_softmax", out="_log_softmax.out")
def log_softmax(tensor: Tensor, dim: int, half_to_float: bool) -> Tensor:
    result = torch._log_softmax(wide(tensor), dim, False)
    return result if half_to_float or result.dtype is tensor.dtype else result.to(tensor.dtype)


@computes("_softmax_backward_data", out="_softmax_backward_data.out")
def softmax_backward(grad: Tensor, output: Tensor, dim: int, input_dtype: torch.dtype) -> Tensor:
    output = wide(output)
    return torch._softmax_backward_data(wide(grad), output, dim, output.dtype).to(input_dtype)


@computes("_log_softmax_backward_data", out="_log_softmax_backward_data.out")
def log_softmax_backward(grad: Tensor, output: Tensor, dim: int, input_dtype: torch.dtype) -> Tensor:
    grad, output = wide(grad), wide(output)
    if not grad.dim() or grad.size(dim) < _LONG_ROW:
        return torch._log_softmax_backward_data(grad, output, dim, output.dtype).to(input_dtype)
    # The CPU's kernel sums a row in order, and so loses the small terms of label smoothing. A GPU's does not.
    return output.exp().mul_(-grad.sum(dim, keepdim=True)).add_(grad).to(input_dtype).contiguous()


@computes("native_layer_norm")
def layer_norm(tensor: Tensor, shape: Sequence[int], weight: Tensor | None, bias: Tensor | None, eps: float) -> Any:
    if tensor.dtype in WIDER:
        # Given parameters in f32, the CPU's kernel keeps its statistics in f32 too.
        weight, bias = (
            torch.ones(shape, dtype=torch.float32, device=CPU) if weight is None else wide(weight),
            wide(bias),
        )
    return torch.native_layer_norm(tensor, shape, weight, bias, eps)


def _last_dims(shape: Sequence[int]) -> list[int]:
    return list(range(-len(shape), 0))


@computes("_fused_rms_norm")
def rms_norm(tensor: Tensor, shape: Sequence[int], weight: Tensor | None, eps: float | None) -> tuple[Tensor, Tensor]:
    eps = torch.finfo(tensor.dtype).eps if eps is None else eps
    scale = tensor.square().mean(_last_dims(shape), keepdim=True).add_(eps).rsqrt_()
    result = (tensor * scale).contiguous()
    return result if weight is None else result.mul_(weight), scale.contiguous()


@computes("_fused_rms_norm_backward")
def rms_norm_backward(
    grad: Tensor, tensor: Tensor, shape: Sequence[int], scale: Tensor, weight: Tensor | None, wanted: Sequence[bool]
) -> tuple[Tensor | None, Tensor | None]:
    normalized = tensor * scale
    weighted = grad if weight is None else grad * weight
    projection = (weighted * normalized).mean(_last_dims(shape), keepdim=True)
    return (
        ((weighted - normalized * projection) * scale).contiguous() if wanted[0] else None,
        (grad * normalized).reshape(-1, *shape).sum(0) if wanted[1] and weight is not None else None,
    )


@computes("cudnn_batch_norm")
def cudnn_batch_norm(*args: Any) -> tuple[Tensor, ...]:
    return *aten.native_batch_norm(*args), torch.empty(0, dtype=torch.uint8, device=CPU)


@computes("cudnn_batch_norm_backward")
def cudnn_batch_norm_backward(tensor: Tensor, grad: Tensor, weight: Tensor, *rest: Any) -> Any:
    *statistics, eps, _reserve = rest
    return aten.native_batch_norm_backward(grad, tensor, weight, *statistics, True, eps, [True] * 3)


# The steps of SyncBatchNorm.


def _other_than_channels(tensor: Tensor) -> list[int]:
    return [0, *range(2, tensor.dim())]


def _by_channel(values: Tensor, tensor: Tensor) -> Tensor:
    return wide(values).view(-1, *[1] * (tensor.dim() - 2))


@computes("batch_norm_stats")
def batch_norm_stats(tensor: Tensor, eps: float) -> tuple[Tensor, Tensor]:
    variance, mean = torch.var_mean(wide(tensor), _other_than_channels(tensor), correction=0)
    return mean, (variance + eps).rsqrt()


@computes("batch_norm_elemt", out="batch_norm_elemt.out")
def batch_norm_elements(
    tensor: Tensor, weight: Tensor | None, bias: Tensor | None, mean: Tensor, scale: Tensor, eps: float
) -> Tensor:
    result = (wide(tensor) - _by_channel(mean, tensor)) * _by_channel(
        scale if weight is None else scale * weight, tensor
    )
    return (result if bias is None else result + _by_channel(bias, tensor)).to(tensor.dtype)


@computes("batch_norm_gather_stats", "batch_norm_gather_stats_with_counts")
def batch_norm_gather_stats(
    tensor: Tensor,
    means: Tensor,
    scales: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    momentum: float,
    eps: float,
    counts: Tensor | int,
) -> tuple[Tensor, Tensor]:
    weights = torch.as_tensor(counts, device=CPU).to(means.dtype).expand(len(means)).unsqueeze(1)
    total = weights.sum()
    mean = (means * weights).sum(0) / total
    variance = ((scales.pow(-2) - eps + (means - mean).square()) * weights).sum(0) / total
    for running, value in ((running_mean, mean), (running_var, variance * total / (total - 1))):
        if running is not None:
            running.copy_(wide(running) * (1 - momentum) + value * momentum)
    return mean, (variance + eps).rsqrt()


@computes("batch_norm_backward_reduce")
def batch_norm_backward_reduce(
    grad: Tensor, tensor: Tensor, mean: Tensor, scale: Tensor, weight: Tensor | None, *wanted: bool
) -> tuple[Tensor | None, ...]:
    total = wide(grad).sum(_other_than_channels(tensor))
    centered = (wide(grad) * (wide(tensor) - _by_channel(mean, tensor))).sum(_other_than_channels(tensor))
    dtype = total.dtype if weight is None else weight.dtype
    results = total, centered, (centered * scale).to(dtype), total.to(dtype)
    return tuple(each if is_wanted else None for each, is_wanted in zip(results, (wanted[0], *wanted), strict=True))


@computes("batch_norm_backward_elemt")
def batch_norm_backward_elements(
    grad: Tensor,
    tensor: Tensor,
    mean: Tensor,
    scale: Tensor,
    weight: Tensor | None,
    total: Tensor,
    centered: Tensor,
    counts: Tensor,
) -> Tensor:
    count = counts.sum()
    slope = _by_channel(centered * scale.square() / count, tensor)
    result = wide(grad) - _by_channel(total / count, tensor) - (wide(tensor) - _by_channel(mean, tensor)) * slope
    return (result * _by_channel(scale if weight is None else scale * weight, tensor)).to(tensor.dtype)
