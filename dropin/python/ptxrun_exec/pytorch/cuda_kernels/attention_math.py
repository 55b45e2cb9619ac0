"""Attention over one sequence, with every mask that the fused back ends have. Operands are [heads, length, width]."""

import dataclasses
import math

import torch
from torch import Tensor

from ptxrun_exec.pytorch.memory import CPU
from ptxrun_exec.pytorch.precision import WIDER, wide

aten = torch.ops.aten
_MOST_SCORES = 1 << 25


@dataclasses.dataclass(frozen=True)
class Window:
    """How far before and after its own place a query sees. None is no limit, so a causal one has 0 after."""

    before: int | None = None
    after: int | None = None
    # Otherwise the first query and the first key have the same place.
    aligns_ends: bool = False

    def distances(self, queries: int, keys: int) -> Tensor:
        return (
            torch.arange(keys, device=CPU)
            - torch.arange(queries, device=CPU).unsqueeze(1)
            - (keys - queries if self.aligns_ends else 0)
        )

    def is_plain_for(self, queries: int, keys: int) -> bool:
        """Whether it is no mask at all, or the one that the CPU's kernel calls causal."""
        return self.before is None and (
            self.after is None or (self.after == 0 and (queries == keys or not self.aligns_ends))
        )


@dataclasses.dataclass(frozen=True)
class Sequence:
    query: Tensor
    key: Tensor
    value: Tensor
    scale: float | None
    window: Window
    bias: Tensor | None = None
    # What dropout multiplies each weight by.
    dropout: Tensor | None = None

    @property
    def _factor(self) -> float:
        return self.query.size(-1) ** -0.5 if self.scale is None else self.scale

    @property
    def _suits_cpu_kernel(self) -> bool:
        """That kernel is faster, and never holds all the scores. But it does not round where a GPU's do."""
        return (
            (self.query.dtype not in WIDER or self.query[..., 0].numel() * self.key.size(1) > _MOST_SCORES)
            and self.dropout is None
            and self.bias is None
            and self.query.size(-1) == self.value.size(-1)
            and self.window.is_plain_for(self.query.size(1), self.key.size(1))
            and bool(self.query.numel() and self.key.numel())
        )

    def _for_each_head(self, shared: Tensor) -> Tensor:
        groups = len(self.query) // len(shared)
        return wide(shared) if groups == 1 else wide(shared).repeat_interleave(groups, 0)

    def _operands(self) -> tuple[Tensor, Tensor, Tensor]:
        return wide(self.query), self._for_each_head(self.key), self._for_each_head(self.value)

    def _as_operand(self, intermediate: Tensor) -> Tensor:
        """Tensor cores take it in the inputs' type. Kernels under test round there too, and are compared closely."""
        return wide(intermediate.to(self.query.dtype))

    def _scores(self, query: Tensor, key: Tensor) -> Tensor:
        scores = (query @ key.mT).mul_(self._factor)
        if self.bias is not None:
            scores += self.bias
        distances = self.window.distances(query.size(1), key.size(1))
        if self.window.before is not None:
            scores.masked_fill_(distances < -self.window.before, -math.inf)
        if self.window.after is not None:
            scores.masked_fill_(distances > self.window.after, -math.inf)
        return scores

    def forward(self) -> tuple[Tensor, Tensor]:
        """The output, and the log-sum-exp of each query's scores. A query that sees no key has 0 and minus infinity."""
        query, key, value = self._operands()
        if self._suits_cpu_kernel:
            output, log_sum = aten._scaled_dot_product_flash_attention_for_cpu(
                *_batch_of_one(query, key, value), 0.0, self.window.after == 0, scale=self._factor
            )
            return output[0], log_sum[0]
        scores = self._scores(query, key)
        greatest = scores.amax(-1, keepdim=True).nan_to_num_(math.nan, neginf=0) if scores.numel() else 0
        weights = scores.sub_(greatest).exp_()
        sums = weights.sum(-1, keepdim=True)
        output = self._as_operand(weights if self.dropout is None else weights * self.dropout) @ value
        return output.div_(sums.clamp(min=1)), (sums.log() + greatest).squeeze(-1)

    def backward(
        self, grad: Tensor, output: Tensor, log_sum: Tensor, grad_log_sum: Tensor | None, wants_bias: bool
    ) -> list[Tensor]:
        """The gradients of the query, the key, the value and, if it is wanted, the bias."""
        query, key, value = self._operands()
        # As on a GPU, the weights come from the saved sums, which ring attention passes for a longer sequence.
        if self._suits_cpu_kernel and grad_log_sum is None and not wants_bias:
            operands = _batch_of_one(wide(grad), query, key, value, wide(output), log_sum)
            batched = aten._scaled_dot_product_flash_attention_for_cpu_backward(
                *operands, 0.0, self.window.after == 0, scale=self._factor
            )
            gradients = [each[0] for each in batched]
        else:
            grad = wide(grad)
            scores = self._scores(query, key)
            weights = (scores - log_sum.unsqueeze(-1)).exp_().masked_fill_(scores == -math.inf, 0)
            kept = 1 if self.dropout is None else self.dropout
            expected = (grad * output).sum(-1) - (0 if grad_log_sum is None else grad_log_sum)
            grad_scores = weights * (grad @ value.mT * kept - expected.unsqueeze(-1))
            grad_scores, weights = self._as_operand(grad_scores), self._as_operand(weights * kept)
            gradients = [grad_scores @ key * self._factor, grad_scores.mT @ query * self._factor, weights.mT @ grad]
            gradients += [grad_scores] * wants_bias
        gradients[1:3] = [each.unflatten(0, (len(self.key), -1)).sum(1) for each in gradients[1:3]]
        return gradients


def _batch_of_one(*tensors: Tensor) -> list[Tensor]:
    return [each.contiguous().unsqueeze(0) for each in tensors]
