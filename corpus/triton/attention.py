"""Flash attention for one head. q, k, v and their gradients are [length, D]."""

import triton
import triton.language as tl

LOG2_E = tl.constexpr(1.4426950408889634)


@triton.jit
def rows_of(matrix: tl.tensor, rows: tl.tensor, length: tl.tensor, D: tl.constexpr) -> tl.tensor:
    return tl.load(matrix + rows[:, None] * D + tl.arange(0, D)[None, :], rows[:, None] < length, 0.0)


@triton.jit
def store_rows(matrix: tl.tensor, rows: tl.tensor, length: tl.tensor, values: tl.tensor) -> None:
    width: tl.constexpr = values.shape[1]
    tl.store(matrix + rows[:, None] * width + tl.arange(0, width)[None, :], values, rows[:, None] < length)


@triton.jit
def attend(
    q: tl.tensor, k: tl.tensor, v: tl.tensor, out: tl.tensor, log_sums: tl.tensor, scale: tl.tensor, length: tl.tensor,
    D: tl.constexpr, BQ: tl.constexpr, BK: tl.constexpr, CAUSAL: tl.constexpr,
) -> None:  # fmt: skip
    rows = tl.program_id(0) * BQ + tl.arange(0, BQ)
    queries = rows_of(q, rows, length, D)
    peak = tl.full((BQ,), float("-inf"), tl.float32)
    mass = tl.zeros((BQ,), tl.float32)
    total = tl.zeros((BQ, D), tl.float32)
    end = tl.minimum(length, (tl.program_id(0) + 1) * BQ) if CAUSAL else length
    for start in range(0, end, BK):
        keys = start + tl.arange(0, BK)
        scores = tl.dot(queries, rows_of(k, keys, length, D).T) * (scale * LOG2_E)
        if CAUSAL:
            scores += tl.where(keys[None, :] <= rows[:, None], 0.0, -1.0e6)
        new_peak = tl.maximum(peak, tl.max(scores, 1))
        weights = tl.exp2(scores - new_peak[:, None])
        decay = tl.exp2(peak - new_peak)
        mass = mass * decay + tl.sum(weights, 1)
        total = tl.dot(weights.to(queries.dtype), rows_of(v, keys, length, D), total * decay[:, None])
        peak = new_peak
    store_rows(out, rows, length, total / mass[:, None])
    tl.store(log_sums + rows, peak + tl.log2(mass), rows < length)


@triton.jit
def attend_backward(
    q: tl.tensor, k: tl.tensor, v: tl.tensor, out: tl.tensor, d_out: tl.tensor, log_sums: tl.tensor,
    d_k: tl.tensor, d_v: tl.tensor, scale: tl.tensor, length: tl.tensor,
    D: tl.constexpr, BQ: tl.constexpr, BK: tl.constexpr,
) -> None:  # fmt: skip
    """The causal gradients of a block of keys and values."""
    columns = tl.program_id(0) * BK + tl.arange(0, BK)
    keys, values = rows_of(k, columns, length, D), rows_of(v, columns, length, D)
    d_keys, d_values = tl.zeros((BK, D), tl.float32), tl.zeros((BK, D), tl.float32)
    for start in range(tl.program_id(0) * BK, length, BQ):
        rows = start + tl.arange(0, BQ)
        queries, gradient = rows_of(q, rows, length, D), rows_of(d_out, rows, length, D)
        overlap = tl.sum(gradient.to(tl.float32) * rows_of(out, rows, length, D), 1)
        scores = tl.dot(keys, queries.T) * (scale * LOG2_E) - tl.load(log_sums + rows, rows < length, 0.0)[None, :]
        weights = tl.where(columns[:, None] <= rows[None, :], tl.exp2(scores), 0.0)
        d_values = tl.dot(weights.to(keys.dtype), gradient, d_values)
        d_scores = weights * (tl.dot(values, gradient.T) - overlap[None, :])
        d_keys = tl.dot(d_scores.to(keys.dtype), queries, d_keys)
    store_rows(d_k, columns, length, d_keys * scale)
    store_rows(d_v, columns, length, d_values)


@triton.jit
def decode(
    q: tl.tensor, k: tl.tensor, v: tl.tensor, pages: tl.tensor, out: tl.tensor, page_count: tl.tensor,
    D: tl.constexpr, PAGE: tl.constexpr,
) -> None:  # fmt: skip
    """One query against a paged cache, with a bias by distance and no tensor cores."""
    features = tl.arange(0, D)
    query = tl.load(q + tl.program_id(0) * D + features).to(tl.float32) * tl.rsqrt(D * 1.0)
    peak, mass, total = float("-inf"), 0.0, tl.zeros((D,), tl.float32)
    for page in range(page_count):
        at = (tl.load(pages + page) * PAGE + tl.arange(0, PAGE))[:, None] * D + features[None, :]
        scores = tl.sum(tl.load(k + at) * query[None, :], 1) + 0.03 * (page * PAGE + tl.arange(0, PAGE))
        new_peak = tl.maximum(peak, tl.max(scores))
        weights, decay = tl.exp(scores - new_peak), tl.exp(peak - new_peak)
        mass = mass * decay + tl.sum(weights)
        total = total * decay + tl.sum(weights[:, None] * tl.load(v + at), 0)
        peak = new_peak
    tl.store(out + tl.program_id(0) * D + features, total / mass)
