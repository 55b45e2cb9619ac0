"""Operators that take types on a GPU for which the CPU has no kernel. Half precision is widened for all operators."""

from typing import Any

import torch
from torch import Tensor

from ptxrun_exec.pytorch.cuda_kernels.registry import computes
from ptxrun_exec.pytorch.memory import CPU
from ptxrun_exec.pytorch.schemas import overload_named


@computes("histc", out="histc.out")
def histogram(tensor: Tensor, *options: Any) -> Tensor:
    if tensor.is_floating_point():
        return torch.histc(tensor, *options)
    return torch.histc(tensor.double(), *options).to(tensor.dtype)


@computes("abs", out="abs.out")
def magnitude(tensor: Tensor) -> Tensor:
    return tensor.clone() if tensor.dtype is torch.bool else tensor.abs()


@computes("trace")
def trace(matrix: Tensor) -> Tensor:
    return torch.trace(matrix.long() if matrix.dtype is torch.bool else matrix)


@computes("nansum")
def sum_of_numbers(tensor: Tensor, *options: Any, dtype: torch.dtype | None = None) -> Tensor:
    if tensor.is_complex():
        return torch.sum(tensor.masked_fill(tensor.isnan(), 0), *options, dtype=dtype)
    return torch.nansum(tensor, *options, dtype=dtype)


@computes("median")
def median_of_all(tensor: Tensor) -> Tensor:
    return torch.median(tensor.view(torch.uint8)).bool() if tensor.dtype is torch.bool else torch.median(tensor)


@computes("median.dim", out="median.dim_values")
def median(tensor: Tensor, *options: Any) -> Any:
    if tensor.numel():
        return torch.median(tensor, *options)
    # With nothing to compare, a GPU does not look at the type.
    values, indices = torch.median(tensor.new_empty(tensor.shape, dtype=torch.float32), *options)
    return values.to(tensor.dtype), indices


def _add_scatter(name: str) -> None:
    @computes(name)
    def scatter(target: Tensor, dim: int, index: Tensor, source: Any) -> Any:
        if target.itemsize > 1 or not target.is_floating_point():
            return overload_named(name)(target, dim, index, source)
        source = (
            source if isinstance(source, Tensor) else torch.full(index.shape, source, dtype=target.dtype, device=CPU)
        )
        moved = getattr(target.view(torch.uint8), name.partition(".")[0])(dim, index, source.view(torch.uint8))
        return target if name.startswith("scatter_") else moved.view(target.dtype)


for _name in ("scatter.src", "scatter.value", "scatter_.src", "scatter_.value"):
    _add_scatter(_name)
