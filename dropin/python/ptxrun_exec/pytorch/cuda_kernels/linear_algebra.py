"""LU factorization without pivoting, which only a GPU offers."""

from typing import Any

import torch
from torch import Tensor

from ptxrun_exec.pytorch.cuda_kernels.registry import computes


@computes("linalg_lu_factor_ex", out="linalg_lu_factor_ex.out")
def lu_factor(matrix: Tensor, *, pivot: bool = True, check_errors: bool = False) -> Any:
    factors, pivots, info = torch.linalg.lu_factor_ex(matrix, check_errors=check_errors and pivot)
    if pivot:
        return factors, pivots, info
    factors.copy_(matrix)
    info.zero_()
    for step in range(pivots.size(-1)):
        divisor, below = factors[..., step, step], slice(step + 1, None)
        info.masked_fill_((divisor == 0) & (info == 0), step + 1)
        factors[..., below, step] = (factors[..., below, step] / divisor.unsqueeze(-1)).where(
            divisor.unsqueeze(-1) != 0, 0
        )
        factors[..., below, below] -= factors[..., below, step, None] * factors[..., None, step, below]
        pivots[..., step] = step + 1
    if check_errors:
        torch.ops.aten._linalg_check_errors(info, "torch.linalg.lu_factor_ex", is_matrix=matrix.dim() == 2)
    return factors, pivots, info


@computes("linalg_lu", out="linalg_lu.out")
def lu(matrix: Tensor, *, pivot: bool = True) -> Any:
    return torch.lu_unpack(*lu_factor(matrix, pivot=pivot)[:2], unpack_pivots=pivot)
