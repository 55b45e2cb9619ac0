from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from ptxrun_exec.pytorch.schemas import overload_named, stored

Kernel = TypeVar("Kernel", bound=Callable[..., Any])

# By the name of an overload.
KERNELS: dict[str, Callable[..., Any]] = {}
# Overloads whose kernels take a `generator`, which their schemas lack.
RANDOM: set[str] = set()
# Operators, with all their overloads, whose half precision is computed in f32. The values are `typed_like`.
ROUNDED_ONCE: dict[str, Sequence[str | None] | None] = {}


def computes(*overloads: str, out: str = "", is_random: bool = False) -> Callable[[Kernel], Kernel]:
    """`out` names a further overload, which stores the results in its last arguments."""

    def register(kernel: Kernel) -> Kernel:
        def store(*args: Any, **kwargs: Any) -> Any:
            outputs = [kwargs.pop(each.name) for each in overload_named(out)._schema.arguments if each.is_out]
            results = kernel(*args, **kwargs)
            return stored(results, *outputs) if len(outputs) == 1 else tuple(map(stored, results, outputs))

        KERNELS.update(dict.fromkeys(overloads, kernel))
        if out:
            KERNELS[out] = store
        if is_random:
            RANDOM.update(overloads)
        return kernel

    return register


def round_once(names: str, *typed_like: str | None) -> None:
    ROUNDED_ONCE.update(dict.fromkeys(names.split(), typed_like or None))


def require(condition: object, message: str) -> None:
    """For what a GPU refuses, so that a test does not pass here and fail there."""
    if not condition:
        raise RuntimeError(message)
