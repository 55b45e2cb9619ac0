import torch
from torch import Tensor

from ptxrun_exec.pytorch.cuda_kernels.registry import computes
from ptxrun_exec.pytorch.precision import wide


@computes("_masked_scale", "native_dropout_backward")
def masked_scale(tensor: Tensor, mask: Tensor, scale: float) -> Tensor:
    return (wide(tensor) * mask * scale).to(tensor.dtype)


def _drop(
    tensor: Tensor, kept_share: float, mask_type: torch.dtype, generator: torch.Generator
) -> tuple[Tensor, Tensor]:
    mask = torch.empty_like(tensor, dtype=mask_type).bernoulli_(kept_share, generator=generator)
    return masked_scale(tensor, mask, 1 / kept_share if kept_share else 0), mask


@computes("native_dropout", is_random=True)
def native_dropout(
    tensor: Tensor, p: float, train: bool | None, *, generator: torch.Generator
) -> tuple[Tensor, Tensor]:
    if train is False:
        return tensor.clone(), torch.ones_like(tensor, dtype=torch.bool)
    return _drop(tensor, 1 - p, torch.bool, generator)


@computes("_fused_dropout")
def fused_dropout(tensor: Tensor, kept_share: float, generator: torch.Generator) -> tuple[Tensor, Tensor]:
    return _drop(tensor, kept_share, torch.uint8, generator)
