"""A batch for attention: where each of its sequences lies, and which weights dropout keeps."""

import dataclasses
import itertools
import math
from collections.abc import Iterator

import torch
from torch import Tensor

from ptxrun_exec.pytorch.cuda_kernels.attention_math import Sequence, Window
from ptxrun_exec.pytorch.memory import CPU
from ptxrun_exec.pytorch.randomness import Stream, stream_at


def uniform(shape: tuple[int, ...], stream: Stream) -> Tensor:
    return torch.rand(shape, generator=stream, dtype=torch.float32, device=CPU)


@dataclasses.dataclass(frozen=True)
class Batch:
    # The query, key and value, as [batch, heads, length, width]. With starts, the sequences lie end to end in one row.
    operands: list[Tensor]
    scale: float | None
    window: Window
    dropout_p: float
    random_state: tuple[int, int]
    query_starts: Tensor | None = None
    key_starts: Tensor | None = None
    used_keys: Tensor | None = None
    bias: Tensor | None = None
    alibi_slopes: Tensor | None = None
    # For each sequence, the rows of the keys and values that are its pages.
    pages: Tensor | None = None

    @property
    def query(self) -> Tensor:
        return self.operands[0]

    def _places(self, starts: Tensor | None) -> list[tuple[int, slice]]:
        if self.query_starts is None or starts is None:
            return [(row, slice(None)) for row in range(len(self.query if self.pages is None else self.pages))]
        return [(0, slice(*each)) for each in itertools.pairwise(starts.tolist())]

    def _keys_of(self, tensor: Tensor, index: int, row: int, places: slice) -> Tensor:
        used = None if self.used_keys is None else int(self.used_keys[index])
        if self.pages is None:
            return tensor[row, :, places][:, :used]
        pages = self.pages[index, : None if used is None else -(-used // tensor.size(2))]
        return tensor[pages].transpose(0, 1).flatten(1, 2)[:, :used]

    def sequences(self) -> Iterator[tuple[int, tuple[int, slice, slice], tuple[int, slice, slice], Sequence]]:
        """Yields each one's number, the indices of its queries and of its keys, and the sequence."""
        stream = stream_at(*self.random_state) if self.dropout_p else None
        places = zip(self._places(self.query_starts), self._places(self.key_starts), strict=True)
        for index, ((row, queries), (key_row, keys)) in enumerate(places):
            query = self.query[row, :, queries]
            key, value = (self._keys_of(each, index, key_row, keys) for each in self.operands[1:])
            shape = len(query), query.size(1), key.size(1)
            bias = None if self.bias is None else self.bias.expand(len(self.query), *shape)[row]
            if self.alibi_slopes is not None:
                slopes = self.alibi_slopes if self.alibi_slopes.dim() == 1 else self.alibi_slopes[index]
                bias = -slopes.view(-1, 1, 1) * self.window.distances(*shape[1:]).abs()
            dropout = None
            if stream is not None:
                dropout = (uniform(shape, stream) > self.dropout_p).float() / max(1 - self.dropout_p, 1e-30)
            first_key = keys.start or 0
            keys_at = key_row, slice(None), slice(first_key, first_key + key.size(1))
            sequence = Sequence(query, key, value, self.scale, self.window, bias, dropout)
            yield index, (row, slice(None), queries), keys_at, sequence

    def forward(self, output: Tensor, log_sums: Tensor, when_blind: float, is_by_sequence: bool = False) -> None:
        """`when_blind` is the sum of a query that sees no key. Sums lie as the queries do, or in a row by sequence."""
        output.zero_()
        for index, queries, _, sequence in self.sequences():
            output[queries], sums = sequence.forward()
            if log_sums.numel():
                place = (index, slice(None), slice(sums.size(1))) if is_by_sequence else queries
                log_sums[place] = sums.masked_fill(sums == -math.inf, when_blind)

    def backward(
        self,
        grad: Tensor,
        output: Tensor,
        log_sums: Tensor,
        *,
        is_by_sequence: bool = False,
        grad_log_sums: Tensor | None = None,
        grad_bias: Tensor | None = None,
    ) -> list[Tensor]:
        gradients = [torch.zeros_like(each) for each in self.operands]
        for index, queries, keys, sequence in self.sequences():
            sums = log_sums[index, :, : sequence.query.size(1)] if is_by_sequence else log_sums[queries]
            grad_sums = None if grad_log_sums is None else grad_log_sums[queries]
            parts = sequence.backward(grad[queries], output[queries], sums, grad_sums, grad_bias is not None)
            gradients[0][queries], gradients[1][keys], gradients[2][keys] = parts[:3]
            if grad_bias is not None:
                grad_bias[index] = parts[3]
        return gradients
