"""Sums each row of a matrix. It has a bug, which the tutorial finds."""

import torch
import triton
import triton.language as tl


@triton.jit
def row_sums(matrix: tl.tensor, sums: tl.tensor, width: tl.tensor, BLOCK: tl.constexpr) -> None:
    row = tl.program_id(0)
    columns = tl.arange(0, BLOCK)
    values = tl.load(matrix + row * width + columns)
    tl.store(sums + row, tl.sum(values))


matrix = torch.ones(3, 100, device="cuda")
sums = torch.zeros(3, device="cuda")
row_sums[(3,)](matrix, sums, 100, BLOCK=128)
print(sums.tolist())
