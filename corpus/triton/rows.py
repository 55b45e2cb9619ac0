"""Layers that give each block one row of `n` values, in a tile of N."""

import triton
import triton.language as tl
from triton.language.extra import libdevice


@triton.jit
def row_of(matrix: tl.tensor, n: tl.tensor, N: tl.constexpr, padding: tl.constexpr = 0.0) -> tl.tensor:
    columns = tl.arange(0, N)
    return tl.load(matrix + tl.program_id(0) * n + columns, columns < n, padding).to(tl.float32)


@triton.jit
def store_row(matrix: tl.tensor, n: tl.tensor, values: tl.tensor) -> None:
    columns = tl.arange(0, values.shape[0])
    tl.store(matrix + tl.program_id(0) * n + columns, values, columns < n)


@triton.jit
def softmax(x: tl.tensor, y: tl.tensor, temperature: tl.tensor, n: tl.tensor, N: tl.constexpr) -> None:
    scores = row_of(x, n, N, float("-inf")) / temperature
    weights = tl.exp(scores - tl.max(scores))
    store_row(y, n, weights / tl.sum(weights))


@triton.jit
def layer_norm(x: tl.tensor, gain: tl.tensor, bias: tl.tensor, y: tl.tensor, n: tl.tensor, N: tl.constexpr) -> None:
    row = row_of(x, n, N)
    centered = tl.where(tl.arange(0, N) < n, row - tl.sum(row) / n, 0.0)
    spread = tl.sqrt(tl.sum(centered * centered) / n + 1e-5)
    store_row(y, n, centered / spread * row_of(gain, n, N) + row_of(bias, n, N))


@triton.jit
def layer_norm_backward(
    x: tl.tensor, gain: tl.tensor, d_y: tl.tensor, d_x: tl.tensor, n: tl.constexpr, N: tl.constexpr
) -> None:
    """`n` is a constant here, so the driver multiplies by its reciprocal."""
    row, gradient = row_of(x, n, N), row_of(d_y, n, N) * row_of(gain, n, N)
    mean = tl.sum(row) / n
    scale = tl.rsqrt(tl.sum(row * row) / n - mean * mean + 1e-5)
    normal = (row - mean) * scale
    store_row(d_x, n, (gradient - normal * (tl.sum(normal * gradient) / n) - tl.sum(gradient) / n) * scale)


@triton.jit
def residual_rms_norm(x: tl.tensor, residual: tl.tensor, gain: tl.tensor, n: tl.tensor, N: tl.constexpr) -> None:
    row = row_of(x, n, N) + row_of(residual, n, N)
    store_row(residual, n, row)
    store_row(x, n, row * tl.rsqrt(tl.sum(row * row) / n + 1e-6) * (1 + row_of(gain, n, N)))


@triton.jit
def gelu(x: tl.tensor, exact: tl.tensor, by_tanh: tl.tensor, slope: tl.tensor, n: tl.tensor, N: tl.constexpr) -> None:
    row = 5 * row_of(x, n, N)
    share = 0.5 * (1 + tl.erf(row * 0.7071067811865476))
    store_row(exact, n, row * share)
    store_row(by_tanh, n, 0.5 * row * (1 + libdevice.tanh(0.7978845608028654 * (row + 0.044715 * row * row * row))))
    store_row(slope, n, share + row * tl.exp(-0.5 * row * row) * 0.3989422804014327)


@triton.jit
def rotary(x: tl.tensor, y: tl.tensor, base: tl.tensor, HEADS: tl.constexpr, HALF: tl.constexpr) -> None:
    pairs = tl.arange(0, HALF)[None, :]
    angle = tl.program_id(0) * 37 * tl.exp(-tl.log(base) * pairs / HALF)
    at = (tl.program_id(0) * HEADS + tl.arange(0, HEADS)[:, None]) * 2 * HALF + pairs
    first, second = tl.load(x + at), tl.load(x + at + HALF)
    tl.store(y + at, first * tl.cos(angle) - second * tl.sin(angle))
    tl.store(y + at + HALF, first * tl.sin(angle) + second * tl.cos(angle))


@triton.jit
def cross_entropy(logits: tl.tensor, labels: tl.tensor, losses: tl.tensor, n: tl.tensor, N: tl.constexpr) -> None:
    """Smooths the labels, and leaves the gradient in place of the logits."""
    row = 8 * row_of(logits, n, N, float("-inf"))
    columns = tl.arange(0, N)
    peak = tl.max(row)
    log_sum = peak + tl.log(tl.sum(tl.exp(row - peak)))
    wanted = tl.where(columns == tl.load(labels + tl.program_id(0)), 0.9, 0.0) + 0.1 / n
    tl.store(losses + tl.program_id(0), log_sum - tl.sum(tl.where(columns < n, wanted * row, 0.0)))
    store_row(logits, n, tl.exp(row - log_sum) - wanted)


@triton.jit
def compose(decay: tl.tensor, state: tl.tensor, next_decay: tl.tensor, step: tl.tensor) -> tuple[tl.tensor, tl.tensor]:
    return decay * next_decay, state * next_decay + step


@triton.jit
def scans(x: tl.tensor, gates: tl.tensor, sums: tl.tensor, states: tl.tensor, n: tl.tensor, N: tl.constexpr) -> None:
    row, gate = row_of(x, n, N), row_of(gates, n, N)
    store_row(sums, n, tl.cumsum(row * gate, reverse=True))
    store_row(states, n, tl.associative_scan((gate, (1 - gate) * row), 0, compose)[1])


@triton.jit
def order_statistics(
    x: tl.tensor, ordered: tl.tensor, greatest: tl.tensor, counts: tl.tensor, n: tl.tensor, N: tl.constexpr
) -> None:
    row = row_of(x, n, N, -1.0)
    store_row(ordered, n, tl.sort(row, descending=True))
    tl.store(greatest + tl.program_id(0), tl.argmax(row, 0))
    tl.atomic_add(counts + tl.arange(0, 32), tl.histogram((row * 15.9 + 16).to(tl.int32), 32))


@triton.jit
def noisy_dropout(x: tl.tensor, y: tl.tensor, seed: tl.tensor, share: tl.tensor, n: tl.tensor, N: tl.constexpr) -> None:
    counters = tl.program_id(0) * N + tl.arange(0, N)
    kept = tl.where(tl.rand(seed, counters) > share, row_of(x, n, N) / (1 - share), 0.0)
    store_row(y, n, kept + 0.01 * tl.randn(seed + 1, counters))


@triton.jit
def adam(
    weights: tl.tensor, gradients: tl.tensor, means: tl.tensor, squares: tl.tensor, rate: tl.tensor, step: tl.tensor,
    n: tl.tensor, N: tl.constexpr,
) -> None:  # fmt: skip
    gradient = row_of(gradients, n, N)
    mean = 0.9 * row_of(means, n, N) + 0.1 * gradient
    square = 0.999 * tl.abs(row_of(squares, n, N)) + 0.001 * gradient * gradient
    update = mean / (1 - libdevice.pow(0.9, step)) / (tl.sqrt(square / (1 - libdevice.pow(0.999, step))) + 1e-8)
    store_row(weights, n, row_of(weights, n, N) * (1 - rate * 0.01) - rate * update)
    store_row(means, n, mean)
    store_row(squares, n, square)


@triton.jit
def quantized_swiglu(
    gates: tl.tensor, x: tl.tensor, y: tl.tensor, scales: tl.tensor, n: tl.tensor, N: tl.constexpr
) -> None:
    gate = 4 * row_of(gates, n, N)
    row = gate * tl.sigmoid(gate) * row_of(x, n, N)
    scale = tl.max(tl.abs(row)) / 448
    tl.store(scales + tl.program_id(0), scale)
    store_row(y, n, row / scale)


@triton.jit
def narrow_blend(x: tl.tensor, y: tl.tensor, t: tl.tensor, out: tl.tensor, N: tl.constexpr) -> None:
    """Computes in the inputs' own type."""
    at = tl.program_id(0) * N + tl.arange(0, N)
    first, second, share = tl.load(x + at), tl.load(y + at), tl.load(t + at)
    tl.store(out + at, (first * share - second * (1 - share)) * first - share * share)
