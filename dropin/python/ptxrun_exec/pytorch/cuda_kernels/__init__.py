"""Operators that the CPU lacks, or that mean something else there. All of them take and return CPU tensors."""

from ptxrun_exec.pytorch.cuda_kernels import (
    attention,
    convolution,
    dropout,
    linear_algebra,
    more_types,
    normalization,
    products,
    recurrent,
    result_layouts,
    rounding,
)
from ptxrun_exec.pytorch.cuda_kernels.registry import KERNELS, RANDOM, ROUNDED_ONCE

__all__ = [
    "KERNELS",
    "RANDOM",
    "ROUNDED_ONCE",
    "attention",
    "convolution",
    "dropout",
    "linear_algebra",
    "more_types",
    "normalization",
    "products",
    "recurrent",
    "result_layouts",
    "rounding",
]
