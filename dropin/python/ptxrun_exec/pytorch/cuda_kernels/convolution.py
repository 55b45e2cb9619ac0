"""cuDNN's convolutions and samplers. Compiled graphs count on the layouts that PyTorch predicts for their results."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ptxrun_exec.pytorch.cuda_kernels.registry import computes

aten = torch.ops.aten
_CHANNELS_LAST = {4: torch.channels_last, 5: torch.channels_last_3d}
_BILINEAR = _ZERO_PADDING = 0


def _layout_for(image: Tensor, weight: Tensor) -> torch.memory_format:
    from torch._prims_common import suggest_memory_format

    layout = _CHANNELS_LAST.get(weight.dim())
    is_by_cudnn = torch.backends.cudnn.enabled and image.dtype is not torch.float64
    if is_by_cudnn and layout in (suggest_memory_format(image), suggest_memory_format(weight)):
        return layout
    return torch.contiguous_format


@computes("convolution", "_convolution")
def convolution(image: Tensor, weight: Tensor, *options: Any) -> Tensor:
    return aten.convolution(image, weight, *options[:7]).contiguous(memory_format=_layout_for(image, weight))


@computes("convolution_backward")
def convolution_backward(grad: Tensor, image: Tensor, weight: Tensor, *options: Any) -> tuple[Tensor | None, ...]:
    *gradients, bias_gradient = aten.convolution_backward(grad, image, weight, *options)
    layout = _layout_for(image, weight)
    return *(None if each is None else each.contiguous(memory_format=layout) for each in gradients), bias_gradient


@computes("cudnn_convolution", out="cudnn_convolution.out")
def cudnn_convolution(
    image: Tensor,
    weight: Tensor,
    padding: Sequence[int],
    stride: Sequence[int],
    dilation: Sequence[int],
    groups: int,
    *_: bool,
) -> Tensor:
    return convolution(image, weight, None, stride, padding, dilation, False, [0] * len(stride), groups)


@computes("_conv_depthwise2d", "conv_depthwise3d", out="_conv_depthwise2d.out")
def depthwise(
    image: Tensor, weight: Tensor, kernel_size: Sequence[int], bias: Tensor | None, *steps: Sequence[int]
) -> Tensor:
    return aten.convolution(image, weight, bias, *steps, False, [0] * len(kernel_size), image.size(1)).contiguous()


@computes("cudnn_grid_sampler")
def grid_sampler(image: Tensor, grid: Tensor) -> Tensor:
    return aten.grid_sampler_2d(image, grid, _BILINEAR, _ZERO_PADDING, True)


@computes("cudnn_grid_sampler_backward")
def grid_sampler_backward(image: Tensor, grid: Tensor, grad: Tensor) -> Any:
    return aten.grid_sampler_2d_backward(grad, image, grid, _BILINEAR, _ZERO_PADDING, True, [True, True])


@computes("_use_cudnn_ctc_loss", "_use_cudnn_ctc_loss.Tensor", "_use_miopen_ctc_loss", "_use_miopen_ctc_loss.Tensor")
def uses_vendor_ctc_loss(*_: Any) -> bool:
    """PyTorch then takes its own kernel, which the CPU has too."""
    return False
