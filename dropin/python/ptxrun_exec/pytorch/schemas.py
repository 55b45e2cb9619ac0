"""What an operator's schema says of its arguments."""

import functools
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

Arguments = Sequence[Any]
Keywords = dict[str, Any]

# Batch normalization writes these, though several of its schemas do not say so.
_RUNNING_STATISTICS = ("running_mean", "running_var")
# Other operators take a tensor on the host only if it has no dimensions, is in a list of indices, or has such a name.
_TAKE_HOST_TENSORS = ("copy_", "_to_copy", "zeros_like", "ones_like", "full_like", "_use_cudnn_", "_use_miopen_")
_HOST_PARAMETERS = re.compile(r"_lengths$|^scalars$|^state_steps$|nested_s")


def tensors_in(*values: Any) -> Iterator[Tensor]:
    for value in values:
        if isinstance(value, Tensor):
            yield value
        elif isinstance(value, (list, tuple)):
            yield from tensors_in(*value)
        elif isinstance(value, dict):
            yield from tensors_in(*value.values())


def map_tensors(convert: Callable[[Tensor], Any], value: Any) -> Any:
    if isinstance(value, Tensor):
        return convert(value)
    if isinstance(value, dict):
        return {name: map_tensors(convert, each) for name, each in value.items()}
    if isinstance(value, (list, tuple)):
        converted = [map_tensors(convert, each) for each in value]
        return converted if isinstance(value, list) else tuple(converted)
    return value


def stored(result: Tensor, out: Tensor) -> Tensor:
    return (out if out.shape == result.shape else out.resize_(result.shape)).copy_(result)


@functools.cache
def overload_named(name: str) -> Any:
    """For a name such as `add.Tensor`."""
    base, _, overload = name.partition(".")
    return getattr(getattr(torch.ops.aten, base), overload or "default")


class Schema:
    def __init__(self, full_name: str, is_random: bool) -> None:
        """With `is_random`, the computation takes a generator even if the schema has none."""
        self.full_name = full_name
        self.name = full_name.partition(".")[0]
        self.overload = overload_named(full_name)
        self.parameters = self.overload._schema.arguments
        self.positions = {each.name: index for index, each in enumerate(self.parameters)}
        self.has_results = bool(self.overload._schema.returns)
        self.is_random = is_random or "generator" in self.positions
        self.takes_host_tensors = self.name.startswith(_TAKE_HOST_TENSORS)

        self.writes = [each.name for each in self.parameters if each.alias_info and each.alias_info.is_write]
        if "batch_norm" in self.name and "backward" not in self.name:
            self.writes += [name for name in _RUNNING_STATISTICS if name in self.positions and name not in self.writes]

        takes_numbers = torch._C._should_allow_numbers_as_tensors(self.name)
        # The places of tensors that must not be passed as numbers.
        self.unwrapped = [
            index for index, each in enumerate(self.parameters) if str(each.type) == "Tensor" and not takes_numbers
        ]

    def argument(self, name: str, args: Arguments, kwargs: Keywords) -> Any:
        position = self.positions.get(name)
        if position is None:
            return None
        return args[position] if position < len(args) else kwargs.get(name, self.parameters[position].default_value)

    def written(self, args: Arguments, kwargs: Keywords) -> Iterator[Tensor]:
        return tensors_in(*[self.argument(name, args, kwargs) for name in self.writes])

    def has_misplaced_tensor(self, args: Arguments, kwargs: Keywords) -> bool:
        return not self.takes_host_tensors and any(
            not tensor.is_cuda and tensor.dim() > 0
            for each in self.parameters
            if not _HOST_PARAMETERS.search(each.name) and str(each.type) != "List[Optional[Tensor]]"
            for tensor in tensors_in(self.argument(each.name, args, kwargs))
        )

    def with_generator(self, args: Arguments, kwargs: Keywords, generator: Any) -> tuple[Arguments, Keywords]:
        position = self.positions.get("generator", len(args))
        if position < len(args):
            return (*args[:position], generator, *args[position + 1 :]), kwargs
        return args, {**kwargs, "generator": generator}
