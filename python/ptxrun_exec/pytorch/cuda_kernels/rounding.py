"""Operators whose results in half precision are, on an H100, those of f32 rounded once, and on the CPU are not."""

from typing import Any

import torch
from torch import Tensor

from ptxrun_exec.pytorch.cuda_kernels.registry import computes, round_once
from ptxrun_exec.pytorch.precision import WIDER, wide

round_once("digamma polygamma logit logit_backward rsqrt special_entr special_i0e special_xlog1py xlogy")
round_once("glu_backward log_sigmoid_backward nll_loss_forward nll_loss2d_forward prod col2im")
round_once("_embedding_bag _embedding_bag_forward_only _embedding_bag_backward _embedding_bag_dense_backward")
round_once("grid_sampler_2d grid_sampler_3d _adaptive_avg_pool3d avg_pool2d_backward")
round_once("upsample_linear1d upsample_bilinear2d upsample_bicubic2d upsample_trilinear3d")


def _add_sum(name: str) -> None:
    """The CPU rounds a scalar operand and `alpha` to half precision first, so that `x + 1e-8` adds nothing in f16."""
    plain, in_place = getattr(torch, name), getattr(Tensor, f"{name}_")

    def needs_widening(tensor: Any, other: Any, alpha: float) -> bool:
        if type(tensor) is not Tensor:
            return type(other) is Tensor and other.dtype in WIDER and not isinstance(tensor, complex)
        if tensor.dtype not in WIDER:
            return False
        return alpha != 1 and other.dtype is tensor.dtype if type(other) is Tensor else not isinstance(other, complex)

    @computes(f"{name}.Tensor")
    def compute(tensor: Any, other: Any, *, alpha: float = 1) -> Any:
        if not needs_widening(tensor, other, alpha):
            return plain(tensor, other, alpha=alpha)
        return plain(wide(tensor), other if type(tensor) is Tensor else wide(other), alpha=alpha).to(
            torch.result_type(tensor, other)
        )

    @computes(f"{name}_.Tensor")
    def compute_in_place(tensor: Tensor, other: Any, *, alpha: float = 1) -> Any:
        if not needs_widening(tensor, other, alpha):
            return in_place(tensor, other, alpha=alpha)
        return tensor.copy_(in_place(wide(tensor), other, alpha=alpha))


_add_sum("add")
_add_sum("sub")
