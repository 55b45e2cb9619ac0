"""Each case: a kernel, its constants and its launch. `compile` makes NAME.ptx and NAME.toml of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import attention
import matrices
import rows
import triton
import triton.language as tl


@dataclass(frozen=True)
class MappedMatrix:
    """A matrix that the host describes with a tensor map."""

    buffer: str
    shape: tuple[int, int]
    tile: tuple[int, int]
    # Specialized warps each load their own rows of a tile, which Triton's description of the map leaves out.
    consumers: int = 1


@dataclass(frozen=True)
class Case:
    kernel: triton.JITFunction
    grid: tuple[int, ...]
    # For the parameters that are not constants, in ptxrun's spelling less the name.
    arguments: Sequence[str | MappedMatrix]
    constants: dict[str, object]
    options: dict[str, int] = field(default_factory=dict)


def random(element: str, count: int, copies: int = 1) -> list[str]:
    return [f"{element}[{count}]:random"] * copies


def gemm(
    source: str, result: str, size: tuple[int, int, int], tile: tuple[int, int, int], *,
    total: tl.dtype = tl.float32, precision: str | None = None, b_by_rows: bool = False, **options: int,
) -> Case:  # fmt: skip
    (m, n, k), (bm, bn, bk) = size, tile
    return Case(
        matrices.gemm,
        (triton.cdiv(m, bm), triton.cdiv(n, bn)),
        [*random(source, m * k), *random(source, n * k), f"{result}[{m * n}]", f"s32:{m}", f"s32:{n}", f"s32:{k}"],
        {"BM": bm, "BN": bn, "BK": bk, "SUM": total, "PRECISION": precision, "B_BY_ROWS": b_by_rows},
        options,
    )


def mapped_gemm(element: str, size: tuple[int, int, int], tile: tuple[int, int, int]) -> Case:
    (m, n, k), (bm, bn, bk) = size, tile
    return Case(
        matrices.mapped_gemm,
        (triton.cdiv(m, bm), triton.cdiv(n, bn)),
        [
            MappedMatrix(f"{element}[{m * k}]:random", (m, k), (bm, bk)),
            MappedMatrix(f"{element}[{n * k}]:random", (n, k), (bn, bk)),
            MappedMatrix(f"f16[{m * n}]", (m, n), (bm, bn)),
            f"s32:{k}",
        ],
        {"BM": bm, "BN": bn, "BK": bk},
    )


def attend(element: str, length: int, width: int, queries: int, keys: int, causal: bool) -> Case:
    size = length * width
    return Case(
        attention.attend,
        (triton.cdiv(length, queries),),
        [*random(element, size, 3), f"{element}[{size}]", f"f32[{length}]", "f32:0.9", f"s32:{length}"],
        {"D": width, "BQ": queries, "BK": keys, "CAUSAL": causal},
    )


def by_rows(kernel: triton.JITFunction, count: int, n: int, arguments: list[str]) -> Case:
    return Case(kernel, (count,), [*arguments, f"s32:{n}"], {"N": triton.next_power_of_2(n)})


def narrow_blend(element: str) -> Case:
    return Case(rows.narrow_blend, (2,), [*random(element, 1024, 3), f"{element}[1024]"], {"N": 512})


CASES = {
    "gemm_mma_f16": gemm("f16", "f32", (40, 32, 112), (32, 32, 32), b_by_rows=True),
    "gemm_mma_f16_sums": gemm("f16", "f16", (32, 32, 64), (32, 32, 32), total=tl.float16),
    "gemm_mma_bf16_unaligned": gemm("bf16", "f32", (27, 30, 45), (16, 32, 16), num_warps=2),
    "gemm_mma_tf32": gemm("f32", "f32", (32, 32, 64), (32, 32, 16), precision="tf32"),
    "gemm_mma_s8": gemm("s8", "s32", (32, 32, 160), (32, 32, 64), total=tl.int32),
    "gemm_mma_e5m2": gemm("e5m2", "f32", (32, 32, 96), (32, 32, 32)),
    "gemm_mma_f64": gemm("f64", "f64", (32, 16, 48), (32, 16, 16), total=tl.float64),
    "gemm_fma_f32": gemm("f32", "f32", (32, 32, 48), (32, 32, 16), precision="ieee"),
    "gemm_wgmma_f16": gemm("f16", "f16", (120, 32, 336), (128, 32, 64), b_by_rows=True, num_warps=8, num_stages=4),
    "gemm_wgmma_bf16": gemm("bf16", "f32", (64, 32, 128), (64, 32, 32)),
    "gemm_wgmma_tf32x3": gemm("f32", "f32", (64, 16, 64), (64, 16, 32), precision="tf32x3"),
    "gemm_wgmma_s8": gemm("s8", "s32", (64, 32, 256), (64, 32, 128), total=tl.int32),
    "gemm_wgmma_e4m3": gemm("e4m3", "f32", (64, 32, 256), (64, 32, 64)),
    "gemm_cluster": gemm("f16", "f16", (128, 32, 128), (128, 32, 32), num_ctas=2),
    "gemm_dequantizing": Case(
        matrices.dequantizing_gemm,
        (1,),
        [
            *random("f16", 64 * 96),
            *random("u8", 48 * 32),
            *random("f16", 3 * 32),
            *random("f32", 32),
            "f32[2048]",
            "s32:96",
        ],
        {"M": 64, "N": 32, "BK": 32},
    ),
    "gemm_host_maps": mapped_gemm("f16", (100, 40, 208), (64, 64, 64)),
    "gemm_host_maps_e4m3": mapped_gemm("e4m3", (64, 32, 256), (64, 32, 64)),
    "gemm_specialized": Case(
        matrices.specialized_gemm,
        (1,),
        [
            MappedMatrix("bf16[40960]:random", (128, 320), (128, 64), consumers=2),
            MappedMatrix("bf16[10240]:random", (32, 320), (32, 64)),
            "f16[4096]",
            "s32:320",
        ],
        {"M": 128, "N": 32, "BK": 64},
    ),
    "gemm_device_maps": Case(
        matrices.self_mapping_gemm,
        (2,),
        [*random("bf16", 90 * 144), *random("bf16", 144 * 32), "f32[2880]", "s32:90", "s32:144"],
        {"BM": 64, "N": 32, "BK": 32},
    ),
    "attention_causal": attend("f16", 120, 32, 64, 32, causal=True),
    "attention_full": attend("bf16", 64, 64, 64, 32, causal=False),
    "attention_mma": attend("f16", 64, 32, 32, 16, causal=False),
    "attention_backward": Case(
        attention.attend_backward,
        (2,),
        [*random("f16", 96 * 32, 5), *random("f32", 96), "f16[3072]", "f16[3072]", "f32:0.25", "s32:96"],
        {"D": 32, "BQ": 32, "BK": 64},
    ),
    "attention_decode": Case(
        attention.decode,
        (4,),
        [*random("f16", 256), *random("f16", 6 * 1024, 2), "s32[5]:4,0,5,2,1", "f32[256]", "s32:5"],
        {"D": 64, "PAGE": 16},
    ),
    "softmax": by_rows(rows.softmax, 2, 500, [*random("f32", 1000), "f32[1000]", "f32:0.3"]),
    "layer_norm": by_rows(rows.layer_norm, 3, 384, [*random("f16", 1152, 3), "f32[1152]"]),
    "layer_norm_backward": Case(
        rows.layer_norm_backward, (6,), [*random("f32", 1152, 3), "f32[1152]"], {"n": 192, "N": 256}
    ),
    "residual_rms_norm": by_rows(rows.residual_rms_norm, 2, 768, random("bf16", 1536, 3)),
    "gelu": by_rows(rows.gelu, 2, 256, [*random("f32", 512), *["f32[512]"] * 3]),
    "rotary": Case(rows.rotary, (8,), [*random("f32", 1024), "f32[1024]", "f32:10000"], {"HEADS": 2, "HALF": 32}),
    "cross_entropy": by_rows(rows.cross_entropy, 4, 250, [*random("f32", 1000), "s64[4]:3,249,0,77", "f32[4]"]),
    "scans": by_rows(rows.scans, 1, 512, [*random("f32", 512, 2), "f32[512]", "f32[512]"]),
    "order_statistics": by_rows(rows.order_statistics, 3, 200, [*random("f32", 600), "f32[600]", "s32[3]", "s32[32]"]),
    "noisy_dropout": by_rows(rows.noisy_dropout, 3, 250, [*random("f32", 750), "f32[750]", "s32:1234", "f32:0.2"]),
    "adam": by_rows(rows.adam, 2, 250, [*random("f32", 500, 4), "f32:0.01", "f32:7"]),
    "quantized_swiglu": by_rows(rows.quantized_swiglu, 3, 512, [*random("bf16", 1536, 2), "e4m3[1536]", "f32[3]"]),
    "blend_f16": narrow_blend("f16"),
    "blend_bf16": narrow_blend("bf16"),
}
