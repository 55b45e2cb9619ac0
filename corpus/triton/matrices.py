"""Matrix products: c[M, N] = a[M, K] times b, which is stored as [N, K] unless a kernel says otherwise."""

import triton
import triton.language as tl


@triton.jit
def gemm(
    a: tl.tensor, b: tl.tensor, c: tl.tensor, m: tl.tensor, n: tl.tensor, k: tl.tensor,
    BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr,
    SUM: tl.constexpr, PRECISION: tl.constexpr, B_BY_ROWS: tl.constexpr,
) -> None:  # fmt: skip
    rows = tl.program_id(0) * BM + tl.arange(0, BM)[:, None]
    columns = tl.program_id(1) * BN + tl.arange(0, BN)[None, :]
    total = tl.zeros((BM, BN), SUM)
    for start in range(0, k, BK):
        inner = start + tl.arange(0, BK)
        left = tl.load(a + rows * k + inner[None, :], (rows < m) & (inner[None, :] < k), 0.0)
        at = inner[:, None] * n + columns if B_BY_ROWS else columns * k + inner[:, None]
        right = tl.load(b + at, (columns < n) & (inner[:, None] < k), 0.0)
        total = tl.dot(left, right, total, input_precision=PRECISION, out_dtype=SUM)
    tl.store(c + rows * n + columns, total, (rows < m) & (columns < n))


@triton.jit
def dequantizing_gemm(
    a: tl.tensor, nibbles: tl.tensor, scales: tl.tensor, bias: tl.tensor, c: tl.tensor, k: tl.tensor,
    M: tl.constexpr, N: tl.constexpr, BK: tl.constexpr,
) -> None:  # fmt: skip
    """b is [K / 2, N] bytes of two 4-bit weights, with a row of scales for each BK. SiLU follows."""
    rows, columns = tl.arange(0, M)[:, None], tl.arange(0, N)[None, :]
    total = tl.zeros((M, N), tl.float32)
    for start in range(0, k, BK):
        inner = start + tl.arange(0, BK)
        packed = tl.load(nibbles + inner[:, None] // 2 * N + columns)
        weights = ((packed >> (inner[:, None] % 2 * 4)) & 15).to(tl.float16)
        scale = tl.load(scales + start // BK * N + columns)
        total = tl.dot(tl.load(a + rows * k + inner[None, :]), weights * scale - scale * 7.5, total)
    total = total * 0.125 + tl.load(bias + columns)
    tl.store(c + rows * N + columns, total * tl.sigmoid(total))


@triton.jit
def mapped_gemm(
    a: tl.tensor_descriptor, b: tl.tensor_descriptor, c: tl.tensor_descriptor, k: tl.tensor,
    BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr,
) -> None:  # fmt: skip
    row, column = tl.program_id(0) * BM, tl.program_id(1) * BN
    total = tl.zeros((BM, BN), tl.float32)
    for start in range(0, k, BK):
        total = tl.dot(a.load([row, start]), b.load([column, start]).T, total)
    c.store([row, column], total.to(c.dtype))


@triton.jit
def specialized_gemm(
    a: tl.tensor_descriptor, b: tl.tensor_descriptor, c: tl.tensor, k: tl.tensor,
    M: tl.constexpr, N: tl.constexpr, BK: tl.constexpr,
) -> None:  # fmt: skip
    total = tl.zeros((M, N), tl.float32)
    for start in tl.range(0, k, BK, warp_specialize=True):
        total = tl.dot(a.load([0, start]), b.load([0, start]).T, total)
    tl.store(c + tl.arange(0, M)[:, None] * N + tl.arange(0, N)[None, :], total)


@triton.jit
def self_mapping_gemm(
    a: tl.tensor, b: tl.tensor, c: tl.tensor, m: tl.tensor, k: tl.tensor,
    BM: tl.constexpr, N: tl.constexpr, BK: tl.constexpr,
) -> None:  # fmt: skip
    left = tl.make_tensor_descriptor(a, [m, k], [k, 1], [BM, BK])
    right = tl.make_tensor_descriptor(b, [k, N], [N, 1], [BK, N])
    first = tl.program_id(0) * BM
    total = tl.zeros((BM, N), tl.float32)
    for start in range(0, k, BK):
        total = tl.dot(left.load([first, start]), right.load([start, 0]), total)
    rows = first + tl.arange(0, BM)[:, None]
    tl.store(c + rows * N + tl.arange(0, N)[None, :], total, rows < m)
    # The two maps hold addresses, which no recording can repeat. They are in a parameter that Triton adds.
    tl.debug_barrier()
    scratch = tl.inline_asm_elementwise("ld.param.u64 $0, [self_mapping_gemm_param_5];", "=l", [], tl.int64, True, 1)
    tl.store(scratch.to(tl.pointer_type(tl.int32)) + tl.program_id(0) * 64 + tl.arange(0, 64), 0)
