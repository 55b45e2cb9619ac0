"""The short way through a usual call, at half the cost of `HostOperator.run`. Anything unusual is left to that."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ptxrun_exec.pytorch import randomness, unwritten
from ptxrun_exec.pytorch.host_operator import HostOperator, wrap_numbers
from ptxrun_exec.pytorch.layouts import adopt_any
from ptxrun_exec.pytorch.memory import CPU, host_view
from ptxrun_exec.pytorch.schemas import Arguments, Keywords, Schema, map_tensors

# It returns NotImplemented, having changed nothing, where it cannot do the call.
Run = Callable[[Arguments, Keywords], Any]

# Besides the pointwise ones, these write their first argument and never resize it.
_FILLS = frozenset(("copy_", "fill_", "zero_", "normal_", "uniform_", "random_", "bernoulli_"))
# Besides the pointwise ones, these mean the same in Python as in their schemas. The losses, for one, default otherwise.
_BOUND_ALIKE = _FILLS | set("addmm amax amin bmm cat max mean min mm sum full_like ones_like zeros_like".split())
_FUNCTION_OWNERS = (torch._C._VariableFunctions, torch._C._nn)
_VALUES = frozenset((int, float, bool, complex, str, type(None), torch.dtype, torch.layout, torch.memory_format))


def through_binding(schema: Schema) -> Callable[..., Any]:
    """The CPU's kernel by way of a function such as `torch.sum`, which is microseconds quicker than the overload."""
    overload: Callable[..., Any] = schema.overload._op
    owners = (torch._C.TensorBase,) if schema.writes == ["self"] else () if schema.writes else _FUNCTION_OWNERS
    binding = next((getattr(each, schema.name) for each in owners if hasattr(each, schema.name)), None)
    if binding is None or not (torch.Tag.pointwise in schema.overload.tags or schema.name in _BOUND_ALIKE):
        return overload

    def compute(*args: Any, **kwargs: Any) -> Any:
        try:
            return binding(*args, **kwargs)
        except TypeError:
            # Not every overload has a signature in Python.
            return overload(*args, **kwargs)

    return compute


def _device_view(tensor: Tensor) -> Tensor:
    view = host_view(tensor)
    if view is tensor and tensor.dim():
        raise KeyError("a tensor on the host")
    return view


def _conversions(view_of: Callable[[Tensor], Tensor]) -> dict[type, Callable[[Any], Any]]:
    table: dict[type, Callable[[Any], Any]] = {
        Tensor: view_of,
        torch.nn.Parameter: view_of,
        torch.device: lambda _: CPU,
        list: lambda items: [each if type(each) in _VALUES else table[type(each)](each) for each in items],
    }
    return table


_ON_DEVICE, _ANYWHERE = _conversions(_device_view), _conversions(host_view)


def run_for(operator: HostOperator) -> Run | None:
    schema, compute = operator.schema, operator.compute
    is_in_place = schema.writes == ["self"] and (schema.name in _FILLS or torch.Tag.pointwise in schema.overload.tags)
    if unwritten.IS_TRACKED or (schema.writes and not is_in_place):
        return None
    takes_host_tensors = schema.takes_host_tensors
    conversions = _ANYWHERE if takes_host_tensors else _ON_DEVICE
    unwrapped, is_random = schema.unwrapped, schema.is_random

    def run(args: Arguments, kwargs: Keywords) -> Any:
        try:
            host_args = [each if type(each) in _VALUES else conversions[type(each)](each) for each in args]
            if kwargs:
                kwargs = {
                    name: each if type(each) in _VALUES else conversions[type(each)](each)
                    for name, each in kwargs.items()
                }
        except KeyError:
            return NotImplemented
        if is_in_place and host_args[0] is args[0] and not takes_host_tensors:
            return NotImplemented
        if unwrapped:
            wrap_numbers(host_args, unwrapped)
        if is_random:
            stream = randomness.next_stream(randomness.device_generator(None))
            host_args, kwargs = schema.with_generator(host_args, kwargs, stream)  # type: ignore[assignment]
        try:
            results = compute(*host_args, **kwargs)
        except (RuntimeError, TypeError):
            return NotImplemented
        if is_in_place:
            return args[0]
        return adopt_any(results) if type(results) is Tensor else map_tensors(adopt_any, results)

    return run
