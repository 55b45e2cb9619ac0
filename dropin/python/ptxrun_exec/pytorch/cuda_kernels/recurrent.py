"""The fused cells of LSTMs and GRUs. Whole layers are made of these too, in place of cuDNN's."""

from typing import Any

import torch
from torch import Tensor

from ptxrun_exec.pytorch.cuda_kernels.registry import computes, round_once

LAYERS = [f"{kind}.{form}" for kind in ("lstm", "gru", "rnn_tanh", "rnn_relu") for form in ("input", "data")]

round_once(
    "_thnn_fused_lstm_cell _thnn_fused_lstm_cell_backward_impl _thnn_fused_gru_cell _thnn_fused_gru_cell_backward"
)


def _biased(gates: Tensor, bias: Tensor | None) -> Tensor:
    return gates if bias is None else gates + bias


@computes("_thnn_fused_lstm_cell")
def lstm_cell(
    from_input: Tensor,
    from_hidden: Tensor,
    cell: Tensor,
    input_bias: Tensor | None = None,
    hidden_bias: Tensor | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    entry, forget, candidate, output = (_biased(from_input, input_bias) + _biased(from_hidden, hidden_bias)).chunk(4, 1)
    entry, forget, candidate, output = entry.sigmoid(), forget.sigmoid(), candidate.tanh(), output.sigmoid()
    new_cell = forget * cell + entry * candidate
    return output * new_cell.tanh(), new_cell, torch.cat((entry, forget, candidate, output), 1)


@computes("_thnn_fused_lstm_cell_backward_impl")
def lstm_cell_backward(
    grad_hidden: Tensor | None, grad_cell: Tensor | None, cell: Tensor, new_cell: Tensor, gates: Tensor, has_bias: bool
) -> tuple[Tensor | None, ...]:
    if grad_hidden is None and grad_cell is None:
        return None, None, None
    grad_hidden = torch.zeros_like(cell) if grad_hidden is None else grad_hidden
    entry, forget, candidate, output = gates.chunk(4, 1)
    squashed = new_cell.tanh()
    grad = _biased(grad_hidden * output * (1 - squashed.square()), grad_cell)
    grad_gates = torch.cat(
        (
            grad * candidate * entry * (1 - entry),
            grad * cell * forget * (1 - forget),
            grad * entry * (1 - candidate.square()),
            grad_hidden * squashed * output * (1 - output),
        ),
        1,
    )
    return grad_gates, grad * forget, grad_gates.sum(0) if has_bias else None


@computes("_thnn_fused_gru_cell")
def gru_cell(
    from_input: Tensor,
    from_hidden: Tensor,
    hidden: Tensor,
    input_bias: Tensor | None = None,
    hidden_bias: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    input_reset, input_update, input_new = _biased(from_input, input_bias).chunk(3, 1)
    hidden_reset, hidden_update, hidden_new = _biased(from_hidden, hidden_bias).chunk(3, 1)
    reset, update = (input_reset + hidden_reset).sigmoid(), (input_update + hidden_update).sigmoid()
    new = (input_new + reset * hidden_new).tanh()
    return new + update * (hidden - new), torch.cat((reset, update, new, hidden, hidden_new), 1)


@computes("_thnn_fused_gru_cell_backward")
def gru_cell_backward(grad: Tensor, workspace: Tensor, has_bias: bool) -> tuple[Tensor | None, ...]:
    reset, update, new, hidden, hidden_new = workspace.chunk(5, 1)
    grad_new = grad * (1 - update) * (1 - new.square())
    grad_reset = grad_new * hidden_new * reset * (1 - reset)
    grad_update = grad * (hidden - new) * update * (1 - update)
    gates = torch.cat((grad_reset, grad_update, grad_new), 1), torch.cat((grad_reset, grad_update, grad_new * reset), 1)
    return *gates, grad * update, *(each.sum(0) if has_bias else None for each in gates)


@computes("_cudnn_rnn_flatten_weight")
def flatten_weights(weights: list[Tensor], *_: Any) -> Tensor:
    """Only cuDNN needs the weights to lie in one buffer, so they stay where they are."""
    return torch.cat([each.flatten() for each in weights])
