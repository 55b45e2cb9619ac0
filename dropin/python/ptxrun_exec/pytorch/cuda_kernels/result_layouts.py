"""Results whose shapes or strides differ between the devices. Compiled graphs assert a GPU's."""

import functools
from typing import Any

import torch
from torch import Tensor

from ptxrun_exec.pytorch.cuda_kernels.registry import computes
from ptxrun_exec.pytorch.memory import CPU
from ptxrun_exec.pytorch.schemas import overload_named

aten = torch.ops.aten
_MAX_MODE = 2


@functools.lru_cache(1024)
def _predicted_strides(
    name: str, shape: torch.Size, strides: tuple[int, ...], dtype: torch.dtype, *options: Any
) -> Any:
    """PyTorch's shape functions take a tensor with no device for CUDA's."""
    return overload_named(name)(torch.empty_strided(shape, strides, dtype=dtype, device="meta"), *options).stride()


def _add_transform(name: str) -> None:
    @computes(name)
    def transform(tensor: Tensor, dims: list[int], *options: Any) -> Tensor:
        result: Tensor = overload_named(name)(tensor, dims, *options)
        strides = _predicted_strides(name, tensor.shape, tensor.stride(), tensor.dtype, tuple(dims), *options)
        return result if result.stride() == strides else result.new_empty_strided(result.shape, strides).copy_(result)


def _add_contiguous(name: str, index: int) -> None:
    """The result at this index."""

    @computes(name)
    def compute(*args: Any, **kwargs: Any) -> Any:
        results = overload_named(name)(*args, **kwargs)
        if isinstance(results, Tensor):
            return results.contiguous()
        return *results[:index], results[index].contiguous(), *results[index + 1 :]


for _name in ("_fft_c2c", "_fft_c2r", "_fft_r2c"):
    _add_transform(_name)
for _name in ("max_unpool2d", "unique_dim", "unique_dim_consecutive", "unique_consecutive"):
    _add_contiguous(_name, 0)
_add_contiguous("linalg_eig", 1)


@computes("_linalg_svd", out="_linalg_svd.U")
def svd(matrix: Tensor, *args: Any, driver: str | None = None) -> tuple[Tensor, Tensor, Tensor]:
    left, values, right = aten._linalg_svd(matrix, *args)
    return left, values, right.contiguous()


@computes("log_sigmoid_forward", out="log_sigmoid_forward.output")
def log_sigmoid(tensor: Tensor) -> tuple[Tensor, Tensor]:
    return torch.empty_like(tensor).copy_(aten.log_sigmoid_forward(tensor)[0]), tensor.new_empty(0)


@computes("log_sigmoid_backward", out="log_sigmoid_backward.grad_input")
def log_sigmoid_backward(grad: Tensor, tensor: Tensor, unused: Tensor) -> Tensor:
    return grad * tensor.neg().sigmoid_()


def _add_embedding_bag(name: str) -> None:
    @computes(name)
    def embedding_bag(weight: Tensor, indices: Tensor, offsets: Tensor, *options: Any) -> tuple[Tensor, ...]:
        output, _, sizes, greatest = aten._embedding_bag(weight, indices, offsets, *options)
        places = torch.arange(len(indices), dtype=offsets.dtype, device=CPU)
        bags = torch.searchsorted(offsets[: len(output)].contiguous(), places, right=True).sub_(1).to(sizes.dtype)
        sizes = torch.nn.functional.pad(sizes, (0, len(offsets) - len(sizes)))
        return output, bags, sizes, greatest if options[1:2] == (_MAX_MODE,) else greatest.new_empty(0)


_add_embedding_bag("_embedding_bag")
_add_embedding_bag("_embedding_bag_forward_only")
