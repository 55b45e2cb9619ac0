"""Runs NVIDIA PTX on the CPU, with the bits that a GPU gives.

module = ptxrun.load("saxpy.ptx")
module["saxpy"][grid, block](2, x, y, len(x))
"""

from ._arrays import Strided, strided
from ._errors import (
    CompileError,
    Diagnostic,
    Error,
    Fault,
    Finding,
    Frame,
    InvalidPtx,
    NoCompiler,
    Report,
    Side,
    SourceFrame,
    Unimplemented,
)
from ._module import Module, load
from ._parameters import Parameter
from ._routines import Function, Kernel, Launcher
from ._variables import Variables

__all__ = [
    "CompileError",
    "Diagnostic",
    "Error",
    "Fault",
    "Finding",
    "Frame",
    "Function",
    "InvalidPtx",
    "Kernel",
    "Launcher",
    "Module",
    "NoCompiler",
    "Parameter",
    "Report",
    "Side",
    "SourceFrame",
    "Strided",
    "Unimplemented",
    "Variables",
    "load",
    "strided",
]

# Tracebacks and pickles then give the public names.
Error.__module__ = Finding.__module__ = InvalidPtx.__module__ = Unimplemented.__module__ = __name__
CompileError.__module__ = NoCompiler.__module__ = __name__
