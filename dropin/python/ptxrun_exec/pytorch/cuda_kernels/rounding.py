"""Operators whose results in half precision are, on the GPU, those of f32 rounded once, and on the CPU are not."""

from typing import Any

import torch
from torch import Tensor

from ptxrun_exec.pytorch.cuda_kernels.registry import computes, round_once
from ptxrun_exec.pytorch.memory import CPU
from ptxrun_exec.pytorch.precision import WIDER, wide
from ptxrun_exec.pytorch.schemas import stored

_REAL_NUMBERS = (bool, int, float)

round_once("digamma polygamma logit logit_backward rsqrt special_entr special_i0e special_xlog1py xlogy")
round_once("glu_backward log_sigmoid_backward nll_loss_forward nll_loss2d_forward prod col2im")
round_once("_embedding_bag _embedding_bag_forward_only _embedding_bag_backward _embedding_bag_dense_backward")
round_once("grid_sampler_2d grid_sampler_2d_backward grid_sampler_3d grid_sampler_3d_backward")
round_once("_adaptive_avg_pool3d avg_pool2d_backward")
round_once("upsample_linear1d upsample_bilinear2d upsample_bicubic2d upsample_trilinear3d")


def _add_arithmetic(name: str) -> None:
    """The CPU rounds a scalar operand and `alpha` to half precision first, so that `x + 1e-8` adds nothing in f16."""
    plain = getattr(torch, name)
    # The CPU's multiplication does keep the precision of a scalar on the right.
    rounds_on_the_right = name != "mul"

    def needs_widening(left: Any, right: Any, alpha: float = 1) -> bool:
        if type(left) in _REAL_NUMBERS:
            return type(right) is Tensor and right.dtype in WIDER
        if type(left) is not Tensor or left.dtype not in WIDER:
            return False
        if type(right) is Tensor:
            return alpha != 1 and right.dtype is left.dtype
        return rounds_on_the_right and type(right) in _REAL_NUMBERS

    @computes(f"{name}.Tensor")
    def compute(left: Any, right: Any, **options: Any) -> Any:
        if not needs_widening(left, right, **options):
            return plain(left, right, **options)
        return plain(wide(left), wide(right), **options).to(torch.result_type(left, right))

    @computes(f"{name}.out")
    def compute_into(left: Any, right: Any, *, out: Tensor, **options: Any) -> Any:
        if not needs_widening(left, right, **options):
            return plain(left, right, out=out, **options)
        return stored(compute(left, right, **options), out)

    @computes(f"{name}_.Tensor")
    def compute_in_place(left: Tensor, right: Any, **options: Any) -> Any:
        if not needs_widening(left, right, **options):
            return getattr(left, f"{name}_")(right, **options)
        return left.copy_(getattr(wide(left), f"{name}_")(right, **options))


for _name in ("add", "sub", "mul"):
    _add_arithmetic(_name)


@computes("arange", "arange.start", "arange.start_step")
def arange(*bounds: float, dtype: torch.dtype | None = None, **options: Any) -> Tensor:
    if dtype not in WIDER:
        return torch.arange(*bounds, dtype=dtype, **options)
    return torch.arange(*bounds, dtype=torch.float32, **options).to(dtype)


@computes("arange.start_out")
def arange_into(*bounds: float, out: Tensor) -> Tensor:
    return stored(arange(*bounds, dtype=out.dtype, device=CPU), out)
