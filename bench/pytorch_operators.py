"""What PyTorch's built-in operators cost on the device, beyond the same on the CPU. Run it under `ptxrun exec`."""

import argparse
import statistics
import time
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F

# Each takes two square matrices and a vector.
OPERATORS: dict[str, Callable[[Any, Any, Any], object]] = {
    "add": lambda a, b, v: a + b,
    "add_": lambda a, b, v: a.add_(b),
    "mul by a scalar": lambda a, b, v: a * 2,
    "add a scalar": lambda a, b, v: a + 2,
    "relu": lambda a, b, v: a.relu(),
    "gelu": lambda a, b, v: F.gelu(a),
    "sum": lambda a, b, v: a.sum(),
    "max": lambda a, b, v: a.max(1),
    "mm": lambda a, b, v: a @ b,
    "linear": lambda a, b, v: F.linear(a, b, v),
    "softmax": lambda a, b, v: a.softmax(1),
    "log_softmax": lambda a, b, v: a.log_softmax(1),
    "layer_norm": lambda a, b, v: F.layer_norm(a, v.shape, v, v),
    "cat": lambda a, b, v: torch.cat([a, b]),
    "clone": lambda a, b, v: a.clone(),
    "copy_": lambda a, b, v: a.copy_(b),
    "double": lambda a, b, v: a.double(),
    "zeros_like": lambda a, b, v: torch.zeros_like(a),
    "randn_like": lambda a, b, v: torch.randn_like(a),
}
SMALL, LARGE = 8, 2048


def seconds(operator: Callable[..., object], size: int, dtype: torch.dtype, calls: int, rounds: int) -> list[float]:
    """On the CPU and on the device: the best of several alternating rounds."""
    operands = [torch.randn(shape).to(dtype) for shape in ((size, size), (size, size), (size,))]
    best = [float("inf")] * 2
    sides = operands, [each.cuda() for each in operands]
    for _ in range(rounds):
        for side, given in enumerate(sides):
            start = time.perf_counter()
            for _ in range(calls):
                operator(*given)
            best[side] = min(best[side], (time.perf_counter() - start) / calls)
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dtype", default="float32")
    dtype = getattr(torch, parser.parse_args().dtype)
    torch.set_num_threads(1)
    print(f"{'operator':18}{'CPU µs':>8}{'more µs':>9}{'large, CPU ms':>15}{'ratio':>7}")
    extras, ratios = [], []
    for name, operator in OPERATORS.items():
        small = seconds(operator, SMALL, dtype, 300, 15)
        is_matmul = name in ("mm", "linear")
        large = seconds(operator, LARGE // 2 if is_matmul else LARGE, dtype, 3, 3 if is_matmul else 9)
        extras.append((small[1] - small[0]) * 1e6)
        ratios.append(large[1] / large[0])
        print(f"{name:18}{small[0] * 1e6:8.1f}{extras[-1]:9.1f}{large[0] * 1e3:15.2f}{ratios[-1]:7.2f}")
    print(f"{'median':26}{statistics.median(extras):9.1f}{statistics.median(ratios):22.2f}")


if __name__ == "__main__":
    main()
