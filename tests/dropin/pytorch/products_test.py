"""Products that only a GPU has, against the same in doubles on the CPU."""

import pytest
import torch
import torch.nn.functional as F
from torch.nn.functional import ScalingType
from torch.testing import assert_close

M, N, K = 256, 384, 512


def fp8(*shape):
    return torch.randn(*shape, device="cuda").to(torch.float8_e4m3fn)


def scales(*shape):
    return torch.rand(*shape, device="cuda") + 0.5


def spread(scale, rows, columns):
    scale = torch.atleast_2d(scale.cpu().double())
    return scale.repeat_interleave(rows // scale.size(0), 0).repeat_interleave(columns // scale.size(1), 1)


def expected(a, b, scale_a, scale_b):
    return (a.cpu().double() * spread(scale_a, *a.shape)) @ (b.cpu().double() * spread(scale_b, *b.shape))


def assert_near(result, reference):
    assert_close(result.cpu().double(), reference, atol=0.05, rtol=2**-7)


def column_major(tensor):
    return tensor.t().contiguous().t()


@pytest.mark.parametrize(
    "shapes", [((), ()), ((M, 1), (1, N)), ((M, K // 128), (K // 128, N // 128)), ((M, K // 128), (K // 128, N))]
)
def test_scaled_product(shapes):
    a, b, scale_a, scale_b = fp8(M, K), fp8(N, K).t(), scales(shapes[0]), scales(shapes[1])
    if shapes[0] == (M, K // 128):
        scale_a, scale_b = column_major(scale_a), column_major(scale_b) if shapes[1][1] != N else scale_b
    assert_near(torch._scaled_mm(a, b, scale_a, scale_b, out_dtype=torch.bfloat16), expected(a, b, scale_a, scale_b))


def test_scaled_products_by_recipe():
    a, b = fp8(M, K), fp8(N, K).t()
    rows_a, rows_b = column_major(scales(M, K // 128)), column_major(scales(N, K // 128))
    blocks_b = column_major(scales(K // 128, N // 128))
    by_rows, by_blocks = ScalingType.BlockWise1x128, ScalingType.BlockWise128x128
    assert_near(F.scaled_mm(a, b, rows_a, by_rows, rows_b, by_rows), expected(a, b, rows_a, rows_b.t()))
    assert_near(F.scaled_mm(a, b, rows_a, by_rows, blocks_b, by_blocks), expected(a, b, rows_a, blocks_b))


def test_a_bias_and_a_result_in_fp8():
    a, b, one = fp8(32, 64), fp8(48, 64).t(), torch.ones((), device="cuda")
    bias = torch.randn(48, device="cuda", dtype=torch.bfloat16)
    assert_near(torch._scaled_mm(a, b, one, one, bias, out_dtype=torch.bfloat16), expected(a, b, one, one) + bias.cpu())
    saturated = torch._scaled_mm(a, b, one * 1000, one).float()
    assert (saturated.min().item(), saturated.max().item()) == (-448, 448)


def test_refuses_what_cublas_refuses():
    one = torch.ones((), device="cuda")
    with pytest.raises(RuntimeError, match="row-major and column-major"):
        torch._scaled_mm(fp8(32, 32), fp8(32, 32), one, one)
    with pytest.raises(RuntimeError, match="divisible by 16"):
        torch._scaled_mm(fp8(32, 24), fp8(32, 24).t(), one, one)
    with pytest.raises(RuntimeError, match="Invalid scaling configuration"):
        torch._scaled_mm(fp8(32, 32), fp8(32, 32).t(), scales(5, 1), scales(1, 32), out_dtype=torch.bfloat16)


def test_grouped_products():
    a, b, scale_a, scale_b = fp8(48, 32), fp8(2, 64, 32).mT, scales(48), scales(2, 64)
    ends, groups = torch.tensor([16, 48], device="cuda", dtype=torch.int32), (slice(16), slice(16, 48))
    scaled = [expected(a[rows], b[i], scale_a[rows, None], scale_b[i, None]) for i, rows in enumerate(groups)]
    assert_near(torch._scaled_grouped_mm(a, b, scale_a, scale_b, ends, out_dtype=torch.bfloat16), torch.cat(scaled))
    plain = [a[rows].cpu().double() @ b[i].cpu().double() for i, rows in enumerate(groups)]
    assert_near(torch._grouped_mm(a.bfloat16(), b.bfloat16(), ends), torch.cat(plain))


def test_a_wider_result():
    a, b = (torch.randn(16, 16, device="cuda", dtype=torch.bfloat16) for _ in range(2))
    assert_close(torch.mm(a, b, out_dtype=torch.float32).cpu(), a.cpu().float() @ b.cpu().float())
