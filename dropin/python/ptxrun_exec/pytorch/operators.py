"""Which of PyTorch's operators are computed on the host, and their entries in its dispatcher."""

import math
import re
import sys
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch._C import DispatchKey

from ptxrun_exec import driver, notices
from ptxrun_exec.pytorch import cuda_kernels, device, direct, graphs, memory, precision, several_devices, streams
from ptxrun_exec.pytorch.host_operator import HostOperator
from ptxrun_exec.pytorch.layouts import is_plain
from ptxrun_exec.pytorch.schemas import Schema, overload_named, tensors_in

_has_kernel = torch._C._dispatch_has_kernel_for_dispatch_key
_current_stream = torch._C._cuda_getCurrentRawStream
_has_function_mode = torch._C._is_torch_function_mode_enabled
_is_autocasting = torch._C.is_autocast_enabled

_HOST_KEYS = {
    "CUDA": "CPU",
    "SparseCUDA": "SparseCPU",
    "SparseCsrCUDA": "SparseCsrCPU",
    "NestedTensorCUDA": "NestedTensorCPU",
    "QuantizedCUDA": "QuantizedCPU",
}
_COMPOSITE_KEYS = ("CompositeExplicitAutograd", "CompositeExplicitAutogradNonFunctional", "CompositeImplicitAutograd")

# These launch no kernel themselves: they allocate, make views, or call other operators.
_LEFT_ALONE = frozenset(
    """
    empty empty_like empty_strided _efficientzerotensor resize_ set_ is_set_to record_stream _local_scalar_dense
    as_strided view view_as_real view_as_complex _reshape_alias unfold _nested_view_from_buffer _fused_sdp_choice
    _scaled_dot_product_flash_attention _scaled_dot_product_flash_attention_backward
    _scaled_dot_product_efficient_attention _scaled_dot_product_efficient_attention_backward
    _scaled_dot_product_cudnn_attention _scaled_dot_product_cudnn_attention_backward
    """.split()
)
_LEFT_ALONE_IF_SPARSE = frozenset(
    """
    _indices _values indices values crow_indices col_indices ccol_indices row_indices _nnz _dimI _dimV dense_dim
    sparse_dim is_coalesced _coalesced_ _sparse_coo_tensor_with_dims _sparse_coo_tensor_with_dims_and_tensors
    sparse_resize_ sparse_resize_and_clear_ resize_as_sparse_ copy_sparse_to_sparse_ copy_ clone zero_ zeros zeros_like
    unsqueeze permute select _sparse_broadcast_to is_pinned _pin_memory
    """.split()
)
# The other operators on nested tensors call those on strided ones.
_NESTED = frozenset(
    """
    bmm native_layer_norm native_layer_norm_backward to_padded_tensor _transform_bias_rescale_qkv
    _native_multi_head_attention _transformer_encoder_layer_fwd
    """.split()
)
_LEFT_ALONE_IF_QUANTIZED = re.compile(r"q_|qscheme|_?empty|(un)?squeeze")
# These have no entry for CUDA, and reach its kernels past the dispatcher.
_COMPOSITES = ("copy_", "convolution", "_convolution", "ldexp.Tensor", "ldexp.out", "ldexp_")
_PRODUCTS = frozenset("mm bmm addmm baddbmm addbmm convolution _convolution convolution_backward".split())
# These would work through other operators, at the cost of zeroing a new tensor before they fill it.
_SHORTCUTS = (
    "clone _to_copy zeros ones full zeros_like ones_like full_like arange arange.start arange.start_step".split()
)
_MOST_SHORTCUT_ELEMENTS = 32 << 20

_NOTICE = "PyTorch's built-in operators run on its CPU kernels, so they give the CPU's bits and not a GPU's"
_AUTOCAST = torch._C.DispatchKeySet(DispatchKey.AutocastCPU)
_library = torch.library.Library("aten", "IMPL")


def _unavailable(name: str) -> Callable[..., Any]:
    def refuse(*args: Any, **kwargs: Any) -> None:
        raise NotImplementedError(f"ptxrun: aten::{name} is not implemented: PyTorch has only machine code for it")

    return refuse


def host_operator(name: str, key: str) -> HostOperator:
    schema = Schema(name, is_random=name in cuda_kernels.RANDOM)
    has_host_kernel = any(_has_kernel(f"aten::{name}", each) for each in (_HOST_KEYS[key], *_COMPOSITE_KEYS))
    compute = schema.overload._op if has_host_kernel else _unavailable(name)
    if key == "CUDA":
        compute = cuda_kernels.KERNELS.get(name) or (direct.through_binding(schema) if has_host_kernel else compute)
        if (family := schema.name.removesuffix("_")) in cuda_kernels.ROUNDED_ONCE:
            compute = precision.widened(schema, compute, cuda_kernels.ROUNDED_ONCE[family])
        elif family in _PRODUCTS and "dtype" not in name:
            compute = precision.widened_for_speed(schema, compute)
    return HostOperator(schema, compute, is_strided=key == "CUDA")


def _kernel(name: str, key: str) -> Callable[..., Any]:
    # Reading every schema would slow the import.
    operator: HostOperator | None = None
    run_directly: direct.Run | None = None

    def kernel(*args: Any, **kwargs: Any) -> Any:
        nonlocal operator, run_directly
        if operator is None:
            notices.say_once(_NOTICE)
            operator = host_operator(name, key)
            run_directly = direct.run_for(operator) if key == "CUDA" else None
        stream = _current_stream(device.current())
        if driver.begin_operator(stream):
            device.enter_thread()
            device.check(driver.begin_operator(stream))
        exchange = driver.thread.exchange
        if exchange.release_count:
            memory.forget_released(exchange)
        if run_directly and not (exchange.is_capturing or _has_function_mode() or _is_autocasting("cpu")):
            results = run_directly(args, kwargs)
            if results is not NotImplemented:
                return results
        with torch._C.DisableTorchFunction(), torch._C._ExcludeDispatchKeyGuard(_AUTOCAST):
            if exchange.is_capturing:
                return graphs.capture(operator, args, kwargs, stream)
            return streams.run(operator, args, kwargs, stream) if streams.IS_CHECKED else operator.run(args, kwargs)

    return several_devices.on_own_device(name, kernel) if device.IS_ONE_OF_SEVERAL else kernel


def _composite(name: str, key: DispatchKey) -> Callable[..., Any]:
    return lambda *args, **kwargs: overload_named(name)._op_dk(key, *args, **kwargs)


def _is_small(model: Any) -> bool:
    """A large tensor starts as untouched pages, which cost nothing to zero. It is refused before it fills the host."""
    count = model.numel() if isinstance(model, torch.Tensor) else math.prod(model) if isinstance(model, list) else 0
    return count <= _MOST_SHORTCUT_ELEMENTS


def _shortcut(name: str) -> Callable[..., Any]:
    kernel, composite = _kernel(name, "CUDA"), _composite(name, DispatchKey.CompositeExplicitAutograd)

    def either(*args: Any, **kwargs: Any) -> Any:
        target = kwargs.get("device")
        is_plain = kwargs.get("layout") in (None, torch.strided) and not kwargs.get("pin_memory")
        if (
            is_plain
            and (target is None or (target.type == "cuda" and (device.IS_ONE_OF_SEVERAL or not target.index)))
            and _is_small(args[0])
        ):
            return kernel(*args, **kwargs)
        return composite(*args, **kwargs)

    return either


def _for_each(name: str) -> Callable[..., Any]:
    kernel, composite = _kernel(name, "CUDA"), _composite(name, DispatchKey.CompositeExplicitAutograd)

    def either(*args: Any, **kwargs: Any) -> Any:
        tensors = list(tensors_in([each for each in args if isinstance(each, list)]))
        # One by one, each stays on its device and is rounded as on a GPU.
        is_one_by_one = any(not each.is_cuda or each.dtype in precision.WIDER for each in tensors) or (
            device.IS_ONE_OF_SEVERAL and len({each.device for each in tensors}) > 1
        )
        return (composite if is_one_by_one else kernel)(*args, **kwargs)

    return either


def _without_cudnn(name: str) -> Callable[..., Any]:
    composite = _composite(name, DispatchKey.CompositeImplicitAutograd)

    def layer(*args: Any) -> Any:
        was_enabled = torch._C._get_cudnn_enabled()
        torch._C._set_cudnn_enabled(False)
        try:
            return composite(*args)
        finally:
            torch._C._set_cudnn_enabled(was_enabled)

    return layer


def _is_replaced(name: str, key: str) -> bool:
    base = name.partition(".")[0]
    if key == "NestedTensorCUDA":
        return base in _NESTED
    if key == "QuantizedCUDA":
        return base not in _LEFT_ALONE and not _LEFT_ALONE_IF_QUANTIZED.match(base)
    return base not in _LEFT_ALONE and (key == "CUDA" or base not in _LEFT_ALONE_IF_SPARSE)


def _entries() -> Iterator[tuple[str, str, Callable[..., Any]]]:
    for key in _HOST_KEYS:
        for qualified in torch._C._dispatch_get_registrations_for_dispatch_key(key):
            namespace, _, name = qualified.partition("::")
            if namespace == "aten" and _is_replaced(name, key):
                yield name, key, _for_each(name) if name.startswith("_foreach_") else _kernel(name, key)
    for name in _COMPOSITES:
        # One that PyTorch differentiates through its parts would lose its gradient.
        if not _has_kernel(f"aten::{name}", "CompositeImplicitAutograd"):
            yield name, "CUDA", _kernel(name, "CUDA")
    yield "copy_", "QuantizedCUDA", _kernel("copy_", "QuantizedCUDA")
    yield from ((name, "CUDA", _shortcut(name)) for name in _SHORTCUTS)
    for name in cuda_kernels.recurrent.LAYERS:
        yield from ((name, key, _without_cudnn(name)) for key in ("AutogradCUDA", "CUDA"))


def _catch_redispatch(name: str) -> None:
    """A library that replaces a composite falls back on the original by redispatching to it, past our entry."""
    overload, kernel = overload_named(name), _kernel(name, "CUDA")
    redispatch = overload.redispatch

    def either(keys: Any, *args: Any, **kwargs: Any) -> Any:
        tensors = list(tensors_in(args))
        is_to_composite = keys.highestPriorityTypeId() == DispatchKey.Undefined
        if is_to_composite and any(each.is_cuda for each in tensors) and all(map(is_plain, tensors)):
            return kernel(*args, **kwargs)
        return redispatch(keys, *args, **kwargs)

    overload.redispatch = either


def _normalizing(kernel: Callable[..., Any]) -> Callable[..., Any]:
    """Before Python 3.12, running out of memory is in flight as its base class, and pybind11 refuses the mismatch."""

    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            return kernel(*args, **kwargs)
        except torch.OutOfMemoryError as error:
            raise error

    return call if sys.version_info < (3, 12) else kernel


def install() -> None:
    for name in _COMPOSITES:
        _catch_redispatch(name)
    frames = torch._C._dynamo.eval_frame
    never_compiled = frames._FrameExecStrategy(frames._FrameAction.SKIP, frames._FrameAction.SKIP)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Warning only once for all operators")
        for name, key, kernel in _entries():
            entry = _normalizing(kernel)
            # Otherwise torch.compile would take a call between two of its graphs for more of the user's code.
            frames.set_code_exec_strategy(entry.__code__, never_compiled)
            _library.m.impl(name, key, entry, False)
