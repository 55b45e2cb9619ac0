"""The three fused back ends of attention. PyTorch's own wrappers call these, for nested tensors too."""

import math
from typing import Any

import torch
from torch import Tensor

from ptxrun_exec.pytorch.cuda_kernels.attention_batch import Batch, uniform
from ptxrun_exec.pytorch.cuda_kernels.attention_math import Window
from ptxrun_exec.pytorch.cuda_kernels.registry import computes, require
from ptxrun_exec.pytorch.memory import CPU
from ptxrun_exec.pytorch.randomness import Stream, stream_at

# The efficient back end pads each row of sums to a multiple of this, and each row of a bias's gradient to 16.
_SUM_ALIGNMENT = 32
_BIAS_ALIGNMENT = 16
_TOP_LEFT, _BOTTOM_RIGHT = 1, 2


def _heads_first(tensor: Tensor) -> Tensor:
    """From [batch, length, heads, width], or the same with no batch."""
    return (tensor if tensor.dim() == 4 else tensor.unsqueeze(0)).transpose(1, 2)


def _heads_back(tensor: Tensor, like: Tensor) -> Tensor:
    return tensor.transpose(1, 2) if like.dim() == 4 else tensor[0].transpose(0, 1)


def _given(tensor: Tensor | None) -> Tensor | None:
    return tensor if tensor is not None and tensor.numel() else None


def _state_tensor(generator: Stream) -> Tensor:
    return torch.tensor(generator.origin, dtype=torch.uint64, device=CPU)


def _seed_and_offset(generator: Stream) -> list[Tensor]:
    return [each.clone() for each in _state_tensor(generator).view(torch.int64)]


def _state_in(dropout_p: float, seed: Tensor, offset: Tensor) -> tuple[int, int]:
    return (seed.item(), offset.item()) if dropout_p else (0, 0)


def _flash_window(is_causal: bool, left: int | None, right: int | None) -> Window:
    before, after = (None if each is None or each < 0 else each for each in (left, right))
    return Window(before, 0 if is_causal else after, aligns_ends=True)


@computes("_flash_attention_forward", is_random=True)
def flash_forward(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    query_starts: Tensor | None,
    key_starts: Tensor | None,
    longest_query: int,
    longest_key: int,
    dropout_p: float,
    is_causal: bool,
    return_debug_mask: bool,
    *,
    generator: Stream,
    scale: float | None = None,
    window_size_left: int | None = None,
    window_size_right: int | None = None,
    seqused_k: Tensor | None = None,
    alibi_slopes: Tensor | None = None,
    block_table: Tensor | None = None,
    num_splits: int | None = None,
) -> tuple[Tensor, ...]:
    require(query.dtype in (torch.float16, torch.bfloat16), "FlashAttention only support fp16 and bf16 data type")
    if return_debug_mask:
        raise NotImplementedError("ptxrun: return_debug_mask of aten::_flash_attention_forward is not implemented")
    batch = Batch(
        [_heads_first(each) for each in (query, key, value)],
        scale,
        _flash_window(is_causal, window_size_left, window_size_right),
        dropout_p,
        generator.origin,
        query_starts,
        key_starts if block_table is None else None,
        seqused_k,
        alibi_slopes=alibi_slopes,
        pages=block_table,
    )
    output, log_sums = torch.empty_like(query), torch.zeros(batch.query.shape[:3], dtype=torch.float32, device=CPU)
    batch.forward(_heads_first(output), log_sums, when_blind=math.inf)
    unused = torch.zeros((), dtype=torch.uint64, device=CPU)
    return output, log_sums if query.dim() == 4 else log_sums[0], _state_tensor(generator), unused, query.new_empty(0)


@computes("_flash_attention_forward_no_dropout_inplace", is_random=True)
def flash_forward_into(out: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    output, log_sums, *_ = flash_forward(*args, **kwargs)
    out.copy_(output)
    return log_sums


@computes("_flash_attention_backward")
def flash_backward(
    grad: Tensor,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    output: Tensor,
    log_sums: Tensor,
    query_starts: Tensor | None,
    key_starts: Tensor | None,
    longest_query: int,
    longest_key: int,
    dropout_p: float,
    is_causal: bool,
    random_state: Tensor,
    unused: Tensor,
    *,
    scale: float | None = None,
    window_size_left: int | None = None,
    window_size_right: int | None = None,
    grad_logsumexp: Tensor | None = None,
) -> tuple[Tensor, ...]:
    window = _flash_window(is_causal, window_size_left, window_size_right)
    state = tuple(random_state.tolist()) if dropout_p else (0, 0)
    batch = Batch(
        [_heads_first(each) for each in (query, key, value)],
        scale,
        window,
        dropout_p,
        state,
        _given(query_starts),
        key_starts,
    )
    shape = batch.query.shape[:3]
    grad_log_sums = None if grad_logsumexp is None else grad_logsumexp.reshape(shape)
    gradients = batch.backward(
        _heads_first(grad), _heads_first(output), log_sums.reshape(shape), grad_log_sums=grad_log_sums
    )
    return tuple(_heads_back(each, query) for each in gradients)


def _efficient_window(mask_type: int, size: int | None) -> Window:
    before = size - 1 if size else None
    return Window(before, 0 if mask_type in (_TOP_LEFT, _BOTTOM_RIGHT) else None, mask_type == _BOTTOM_RIGHT)


@computes("_efficient_attention_forward", is_random=True)
def efficient_forward(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    bias: Tensor | None,
    query_starts: Tensor | None,
    key_starts: Tensor | None,
    longest_query: int | None,
    longest_key: int | None,
    dropout_p: float,
    mask_type: int,
    compute_log_sumexp: bool = False,
    *,
    generator: Stream,
    scale: float | None = None,
    seqlen_k: Tensor | None = None,
    window_size: int | None = None,
) -> tuple[Any, ...]:
    window = _efficient_window(mask_type, window_size)
    operands = [_heads_first(each) for each in (query, key, value)]
    batch = Batch(operands, scale, window, dropout_p, generator.origin, query_starts, key_starts, seqlen_k, bias)
    if query_starts is None or longest_query is None:
        longest_query, longest_key = query.size(1), key.size(1)
    output = query.new_empty(*query.shape[:3], value.size(3))
    count = len(query) if query_starts is None else len(query_starts) - 1
    padded = -(-longest_query // _SUM_ALIGNMENT) * _SUM_ALIGNMENT if compute_log_sumexp else 0
    log_sums = torch.full((count, query.size(2), padded), math.inf, dtype=torch.float32, device=CPU)
    batch.forward(_heads_first(output), log_sums, when_blind=0, is_by_sequence=True)
    return output, log_sums, *_seed_and_offset(generator), longest_query, longest_key or 0


@computes("_efficient_attention_backward")
def efficient_backward(
    grad: Tensor | None,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    bias: Tensor | None,
    output: Tensor,
    query_starts: Tensor | None,
    key_starts: Tensor | None,
    longest_query: int,
    longest_key: int,
    log_sums: Tensor,
    dropout_p: float,
    seed: Tensor,
    offset: Tensor,
    mask_type: int,
    bias_requires_grad: bool,
    *,
    scale: float | None = None,
    num_splits_key: int | None = None,
    window_size: int | None = None,
    shared_storage_dqdkdv: bool = False,
) -> tuple[Tensor | None, ...]:
    if grad is None:
        return None, None, None, None
    window, state = _efficient_window(mask_type, window_size), _state_in(dropout_p, seed, offset)
    batch = Batch(
        [_heads_first(each) for each in (query, key, value)],
        scale,
        window,
        dropout_p,
        state,
        query_starts,
        key_starts,
        bias=bias,
    )
    grad_bias = None
    if bias_requires_grad and bias is not None:
        padded = -(-bias.size(-1) // _BIAS_ALIGNMENT) * _BIAS_ALIGNMENT
        grad_bias = bias.new_zeros(*bias.shape[:-1], padded)[..., : bias.size(-1)]
    gradients = batch.backward(
        _heads_first(grad), _heads_first(output), log_sums, is_by_sequence=True, grad_bias=grad_bias
    )
    return *(each.transpose(1, 2).contiguous() for each in gradients), grad_bias


@computes("_fill_mem_eff_dropout_mask_")
def fill_dropout_mask(mask: Tensor, dropout_p: float, seed: int, offset: int) -> Tensor:
    """With the numbers that attention compares with `dropout_p`."""
    stream = stream_at(seed, offset)
    for sequence in mask:
        sequence.copy_(uniform(sequence.shape, stream))
    return mask


def _cudnn_layout(tensor: Tensor) -> Tensor:
    """cuDNN has the heads first already, unless the sequences lie end to end."""
    return tensor if tensor.dim() == 4 else _heads_first(tensor)


@computes("_cudnn_attention_forward", is_random=True)
def cudnn_forward(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    bias: Tensor | None,
    query_starts: Tensor | None,
    key_starts: Tensor | None,
    longest_query: int,
    longest_key: int,
    compute_log_sumexp: bool,
    dropout_p: float = 0,
    is_causal: bool = False,
    return_debug_mask: bool = False,
    *,
    generator: Stream,
    scale: float | None = None,
    seqused_k: Tensor | None = None,
    block_table: Tensor | None = None,
) -> tuple[Any, ...]:
    operands = [_cudnn_layout(query), *map(_cudnn_layout if block_table is None else _heads_first, (key, value))]
    window, starts = Window(after=0 if is_causal else None), (query_starts, key_starts if block_table is None else None)
    batch = Batch(operands, scale, window, dropout_p, generator.origin, *starts, seqused_k, bias, pages=block_table)
    # The output's dimensions lie in memory in the order of the query's.
    order = sorted(range(query.dim()), key=lambda dim: -query.stride(dim) or -math.inf)
    output = torch.empty_permuted((*query.shape[:-1], value.size(-1)), order, dtype=query.dtype, device=CPU)
    log_sums = torch.zeros(batch.query.shape[:3], dtype=torch.float32, device=CPU)
    batch.forward(_cudnn_layout(output), log_sums, when_blind=-math.inf)
    log_sums = log_sums.unsqueeze(-1) if query.dim() == 4 else log_sums[0]
    if query_starts is None:
        longest_query, longest_key = query.size(2), key.size(2)
    lengths = (
        *(None if each is None else each.clone() for each in (query_starts, key_starts)),
        longest_query,
        longest_key,
    )
    return output, log_sums if compute_log_sumexp else None, *lengths, *_seed_and_offset(generator), None


@computes("_cudnn_attention_forward_no_dropout_inplace", is_random=True)
def cudnn_forward_into(out: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    operands, lengths, is_causal = args[:3], args[3:7], args[7:]
    with_no_bias_or_dropout: list[Any] = [*operands, None, *lengths, True, 0, *is_causal]
    output, log_sums, *_ = cudnn_forward(*with_no_bias_or_dropout, **kwargs)
    out.copy_(output)
    return log_sums


@computes("_cudnn_attention_backward")
def cudnn_backward(
    grad: Tensor,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    output: Tensor,
    log_sums: Tensor,
    seed: Tensor,
    offset: Tensor,
    bias: Tensor | None,
    query_starts: Tensor | None,
    key_starts: Tensor | None,
    longest_query: int,
    longest_key: int,
    dropout_p: float,
    is_causal: bool,
    *,
    scale: float | None = None,
) -> tuple[Tensor, ...]:
    window, state = Window(after=0 if is_causal else None), _state_in(dropout_p, seed, offset)
    operands = [_cudnn_layout(each) for each in (query, key, value)]
    batch = Batch(operands, scale, window, dropout_p, state, _given(query_starts), key_starts, bias=_given(bias))
    gradients = batch.backward(_cudnn_layout(grad), _cudnn_layout(output), log_sums.reshape(batch.query.shape[:3]))
    return tuple(each if query.dim() == 4 else _heads_back(each, query) for each in gradients)
