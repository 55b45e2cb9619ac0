"""Sparse, nested and quantized tensors, which cross between the device and the host as their strided parts."""

from collections.abc import Callable

import torch
from torch import Tensor

from ptxrun_exec.pytorch.memory import adopt

aten = torch.ops.aten
_ROW_COMPRESSED = (torch.sparse_csr, torch.sparse_bsr)
_INTEGERS = {torch.qint8: torch.int8, torch.quint8: torch.uint8, torch.qint32: torch.int32}


def _on_storage_of(model: Tensor, tensor: Tensor) -> Tensor:
    return tensor.set_(model.untyped_storage(), model.storage_offset(), model.shape, model.stride())


def _quantized_like(model: Tensor, parts: list[Tensor]) -> Tensor:
    options = {"dtype": model.dtype, "device": parts[-1].device}
    if len(parts) == 1:
        empty = torch._empty_affine_quantized([0], scale=model.q_scale(), zero_point=model.q_zero_point(), **options)
    else:
        options |= {"scales": parts[0], "zero_points": parts[1], "axis": model.q_per_channel_axis()}
        empty = torch._empty_per_channel_affine_quantized([0], **options)
    return _on_storage_of(parts[-1], empty)


def is_plain(tensor: Tensor) -> bool:
    return tensor.layout is torch.strided and not tensor.is_nested and not tensor.is_quantized


def parts_of(tensor: Tensor) -> tuple[Tensor, ...]:
    """The values come last."""
    if tensor.is_nested:
        return (tensor.values(),)
    if tensor.is_quantized:
        integers = _on_storage_of(tensor, torch.empty(0, dtype=_INTEGERS[tensor.dtype], device=tensor.device))
        if tensor.qscheme() is torch.per_tensor_affine:
            return (integers,)
        return tensor.q_per_channel_scales(), tensor.q_per_channel_zero_points(), integers
    if tensor.layout is torch.strided:
        return (tensor,)
    if tensor.layout is torch.sparse_coo:
        return tensor._indices(), tensor._values()
    if tensor.layout in _ROW_COMPRESSED:
        return tensor.crow_indices(), tensor.col_indices(), tensor.values()
    return tensor.ccol_indices(), tensor.row_indices(), tensor.values()


def map_parts(convert: Callable[[Tensor], Tensor], tensor: Tensor) -> Tensor:
    parts = [convert(part) for part in parts_of(tensor)]
    if tensor.is_nested:
        shapes = tensor._nested_tensor_size(), tensor._nested_tensor_strides(), tensor._nested_tensor_storage_offsets()
        return aten._nested_view_from_buffer(parts[0], *shapes)
    if tensor.is_quantized:
        return _quantized_like(tensor, parts)
    options = {"dtype": parts[-1].dtype, "layout": tensor.layout, "device": parts[-1].device}
    if tensor.layout is torch.strided:
        return parts[0]
    with torch.sparse.check_sparse_tensor_invariants(False):
        if tensor.layout is not torch.sparse_coo:
            return aten._sparse_compressed_tensor_unsafe(*parts, tensor.shape, **options)
        return aten._sparse_coo_tensor_with_dims_and_tensors(
            tensor.sparse_dim(), tensor.dense_dim(), tensor.shape, *parts, **options, is_coalesced=tensor.is_coalesced()
        )


def adopt_any(result: Tensor) -> Tensor:
    return adopt(result) if is_plain(result) else map_parts(adopt, result)


def assign_sparse(target: Tensor, result: Tensor) -> None:
    """Gives a sparse tensor on the device the contents of one on the host, in its own memory if that has the shape."""
    pairs = list(zip(parts_of(target), parts_of(result), strict=True))
    if target.shape == result.shape and all(old.shape == new.shape and old.dtype == new.dtype for old, new in pairs):
        for old, new in pairs:
            old.copy_(new)
        if target.layout is torch.sparse_coo:
            target._coalesced_(result.is_coalesced())
    elif target.layout is torch.sparse_coo:
        target.sparse_resize_and_clear_(result.shape, result.sparse_dim(), result.dense_dim())
        aten.copy_sparse_to_sparse_(target, adopt_any(result))
    else:
        source = adopt_any(result)
        target.resize_as_sparse_(source).copy_(source)
