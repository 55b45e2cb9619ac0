"""The fused back ends, against attention written out in doubles on the CPU."""

import math

import pytest
import torch
import torch.nn.functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.attention.bias import causal_lower_right
from torch.testing import assert_close

FLASH, EFFICIENT, CUDNN = SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.CUDNN_ATTENTION
CLOSE = {"atol": 8e-3, "rtol": 8e-3, "check_device": False, "check_dtype": False}


def leaf(*shape):
    return torch.randn(*shape, device="cuda", dtype=torch.half, requires_grad=True)


def reference(query, key, value, bias=0, allowed=None, kept=1):
    key, value = (each.repeat_interleave(query.size(-3) // each.size(-3), -3) for each in (key, value))
    scores = query @ key.mT / math.sqrt(query.size(-1)) + bias
    return ((scores if allowed is None else scores.masked_fill(~allowed, -math.inf)).softmax(-1) * kept) @ value


def assert_matches(output, leaves, compute):
    doubles = [each.detach().cpu().double().requires_grad_() for each in leaves]
    expected = compute(*doubles)
    grad = torch.randn_like(output)
    assert_close(output, expected, **CLOSE)
    assert_close(
        torch.autograd.grad(output, leaves, grad), torch.autograd.grad(expected, doubles, grad.cpu().double()), **CLOSE
    )


@pytest.mark.parametrize("backend", [FLASH, EFFICIENT, CUDNN, SDPBackend.MATH])
@pytest.mark.parametrize("is_causal", [False, True])
def test_plain(backend, is_causal):
    leaves = [leaf(2, 4, 40, 16) for _ in range(3)]
    with sdpa_kernel(backend):
        output = F.scaled_dot_product_attention(*leaves, is_causal=is_causal)
    allowed = torch.ones(40, 40, dtype=torch.bool).tril() if is_causal else None
    assert_matches(output, leaves, lambda *each: reference(*each, allowed=allowed))


@pytest.mark.parametrize("backend", [FLASH, CUDNN])
def test_heads_share_keys(backend):
    leaves = [leaf(2, 4, 24, 16), leaf(2, 2, 40, 16), leaf(2, 2, 40, 16)]
    with sdpa_kernel(backend):
        assert_matches(F.scaled_dot_product_attention(*leaves, enable_gqa=True), leaves, reference)


def test_a_bias_has_a_gradient():
    leaves = [leaf(2, 4, 24, 16), leaf(2, 4, 40, 16), leaf(2, 4, 40, 32), leaf(1, 4, 24, 40)]
    with sdpa_kernel(EFFICIENT):
        assert_matches(F.scaled_dot_product_attention(*leaves), leaves, reference)


@pytest.mark.parametrize("backend", [EFFICIENT, CUDNN])
def test_a_mask(backend):
    leaves, allowed = [leaf(2, 4, 64, 16) for _ in range(3)], torch.rand(2, 1, 64, 64) > 0.3
    with sdpa_kernel(backend):
        output = F.scaled_dot_product_attention(*leaves, allowed.cuda())
    assert_matches(output, leaves, lambda *each: reference(*each, allowed=allowed))


@pytest.mark.parametrize("backend", [FLASH, EFFICIENT])
def test_causal_from_the_end(backend):
    leaves = [leaf(1, 2, 8, 16), leaf(1, 2, 24, 16), leaf(1, 2, 24, 16)]
    with sdpa_kernel(backend):
        output = F.scaled_dot_product_attention(*leaves, causal_lower_right(8, 24))
    assert_matches(output, leaves, lambda *each: reference(*each, allowed=torch.ones(8, 24, dtype=torch.bool).tril(16)))


@pytest.mark.parametrize("backend", [FLASH, EFFICIENT, CUDNN])
def test_dropout_has_one_mask_for_both_passes(backend):
    leaves = [leaf(2, 2, 64, 64) for _ in range(3)]

    def attend(*operands):
        torch.manual_seed(5)
        with sdpa_kernel(backend):
            return F.scaled_dot_product_attention(*operands, dropout_p=0.25)

    # With equal scores and the identity for values, the output is the mask.
    zeros = torch.zeros_like(leaves[0], requires_grad=True)
    kept = (attend(zeros, zeros, torch.eye(64, device="cuda", dtype=torch.half).repeat(2, 2, 1, 1)) > 0).cpu()
    assert 0.72 < kept.double().mean() < 0.78
    assert_matches(attend(*leaves), leaves, lambda *each: reference(*each, kept=kept / 0.75))


def by_sequence(starts, attend):
    def compute(*packed):
        pieces = zip(*(each.tensor_split(starts[1:-1]) for each in packed), strict=True)
        return torch.cat([attend(*(each.transpose(0, 1) for each in piece)).transpose(0, 1) for piece in pieces])

    return compute


def test_sequences_of_several_lengths_with_a_window():
    starts = [0, 5, 25, 32]
    leaves, places = [leaf(32, 2, 16) for _ in range(3)], torch.tensor(starts, device="cuda", dtype=torch.int32)
    window = {"window_size_left": 3, "window_size_right": 1}
    output, *_ = torch.ops.aten._flash_attention_forward(*leaves, places, places, 20, 20, 0.0, False, False, **window)

    def attend(query, key, value):
        return reference(
            query, key, value, allowed=torch.ones(query.size(1), key.size(1), dtype=torch.bool).tril(1).triu(-3)
        )

    assert_matches(output, leaves, by_sequence(starts, attend))


@pytest.mark.parametrize("backend", [FLASH, EFFICIENT])
def test_jagged_tensors(backend):
    starts = [0, 5, 25, 32]
    leaves, offsets = [leaf(32, 2, 16) for _ in range(3)], torch.tensor(starts, device="cuda")
    jagged = [torch.nested.nested_tensor_from_jagged(each, offsets, min_seqlen=5, max_seqlen=20) for each in leaves]
    with sdpa_kernel(backend):
        output = F.scaled_dot_product_attention(*(each.transpose(1, 2) for each in jagged))
    assert_matches(output.transpose(1, 2).values(), leaves, by_sequence(starts, reference))
