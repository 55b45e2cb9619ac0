"""Views of device memory as CPU tensors, and CPU results as device memory. Neither is a copy."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ptxrun_exec import driver

# Tensors made on the host name it, since the program may have made CUDA the default.
CPU = torch.device("cpu")

# Inductor's generated code makes tensors with these. They skip the dispatcher, and never fill the memory.
_guards = torch._C._dynamo.guards
_empty_on_device, _empty_on_host = _guards._empty_strided_cuda, _guards._empty_strided_cpu
reinterpret: Callable[[Tensor, tuple[int, ...], tuple[int, ...], int], Tensor] = _guards._reinterpret_tensor
_storage_at = torch._C._construct_storage_from_data_pointer

# What must live until the driver reports a release: a CPU result by its address on the device, an operator by its id.
held: dict[int, Any] = {}
# By its address on the device, a CPU tensor that starts where a storage does. `host_view` makes views of them.
_mirrors: dict[int, Tensor] = {}


def forget_released(exchange: driver.Exchange) -> None:
    while count := exchange.release_count:
        for address in exchange.releases[:count]:
            _mirrors.pop(address, None)
            held.pop(address, None)
        if count < driver.MAX_RELEASES:
            return
        driver.collect_releases()


def collect_garbage() -> None:
    driver.collect_releases()
    forget_released(driver.thread.exchange)


def _new_mirror(tensor: Tensor, address: int) -> Tensor:
    mirror: Tensor = _empty_on_host((0,), (1,), tensor.dtype)
    other = _mirrors.get(address)
    if other is not None and not other.untyped_storage().resizable():
        # One storage for all types, so that PyTorch sees which views overlap.
        _mirrors[address] = mirror.set_(other.untyped_storage())
        return mirror
    size = tensor.untyped_storage().nbytes()
    if driver.locate(address, size):
        raise RuntimeError(f"ptxrun: the {size} bytes of a tensor's storage at {address:#x} are not live device memory")
    exchange = driver.thread.exchange
    mirror.set_(_storage_at(exchange.located, CPU, exchange.whole_size or size))
    if exchange.whole_size:
        _mirrors[address] = mirror
    return mirror


def host_view(tensor: Tensor) -> Tensor:
    """For a strided tensor; one on the host is its own view. The view must not be resized."""
    address = tensor.data_ptr()
    if offset := tensor.storage_offset():
        address -= offset * tensor.itemsize
    mirror = _mirrors.get(address)
    if mirror is None or mirror.dtype is not tensor.dtype:
        if not tensor.is_cuda:
            return tensor
        if address <= 0:
            return _host_twin_without_memory(tensor)
        mirror = _new_mirror(tensor, address)
    view = reinterpret(mirror, tuple(tensor.shape), tensor.stride(), offset)
    if tensor.is_conj() or tensor.is_neg():
        copy_lazy_bits(tensor, view)
    return view


def fixed_host_view(tensor: Tensor) -> Tensor:
    """A view whose storage refuses to grow. That of an adopted result would free the memory under the device."""
    view = host_view(tensor)
    if view.numel() and view.untyped_storage().resizable() and not view._is_zerotensor():
        _new_mirror(tensor, tensor.untyped_storage().data_ptr())
        return host_view(tensor)
    return view


def _host_twin_without_memory(tensor: Tensor) -> Tensor:
    if tensor._is_zerotensor():
        return torch._efficientzerotensor(tensor.shape, dtype=tensor.dtype, device=CPU)
    if tensor.numel():
        raise RuntimeError("The tensor has a non-zero number of elements, but its data is not allocated yet.")
    return copy_lazy_bits(tensor, _empty_on_host(tuple(tensor.shape), tensor.stride(), tensor.dtype))


def copy_lazy_bits(source: Tensor, target: Tensor) -> Tensor:
    torch._C._set_conj(target, source.is_conj())
    torch._C._set_neg(target, source.is_neg())
    return target


def extent_of(tensor: Tensor) -> int:
    """The number of elements from its first to its last."""
    if not tensor.numel():
        return 0
    return 1 + sum((size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True))


def empty_like_on_device(result: Tensor) -> Tensor:
    tensor: Tensor = _empty_on_device(tuple(result.shape), result.stride(), result.dtype)
    return tensor


def copy_bytes(source: Tensor, target: Tensor) -> None:
    """From a CPU tensor to one of the same type and strides on the device, whose bytes then count as written."""
    if extent := extent_of(source):
        reinterpret(host_view(target), (extent,), (1,), 0).copy_(reinterpret(source, (extent,), (1,), 0))
        driver.set_unwritten(target.data_ptr(), extent * target.itemsize, None, 0)


def adopt(result: Tensor) -> Tensor:
    """Makes a device tensor of a strided result, whose memory becomes the device's unless something else has it."""
    if result.is_conj() or result.is_neg():
        result = result.resolve_conj().resolve_neg()
    exchange = driver.thread.exchange
    exchange.taker, exchange.offered, exchange.offered_size = 0, result.data_ptr(), result.nbytes
    try:
        tensor: Tensor = _empty_on_device(tuple(result.shape), result.stride(), result.dtype)
    finally:
        exchange.offered_size = 0
    if taker := exchange.taker:
        held[taker] = _mirrors[taker] = result
    if taker != tensor.data_ptr():
        copy_bytes(result, tensor)
    return tensor


def unowned(tensor: Tensor) -> Tensor:
    """The same device memory, which this tensor does not keep alive."""
    storage = tensor.untyped_storage()
    if not storage.nbytes():
        return tensor.detach()
    with torch.cuda.device(tensor.device):
        alias = _empty_on_device((0,), (1,), tensor.dtype)
    alias.set_(_storage_at(storage.data_ptr(), tensor.device, storage.nbytes()), 0, (0,))
    return copy_lazy_bits(tensor, reinterpret(alias, tuple(tensor.shape), tensor.stride(), tensor.storage_offset()))
