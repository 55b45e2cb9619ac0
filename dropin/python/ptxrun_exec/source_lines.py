"""Python's lines for the kernels of Triton and Numba."""

import functools
import warnings
from typing import Any

from ptxrun_exec.imports import after_import


def _load_ptx_in_place_of_cubins(module: Any) -> None:
    """A cubin in Triton's cache may have been made outside `exec`. Its copy of the PTX then lacks the inlined calls."""
    construct = module.CompiledKernel.__init__

    @functools.wraps(construct)
    def construct_with_ptx(self: Any, *arguments: Any, **keywords: Any) -> None:
        construct(self, *arguments, **keywords)
        if "ptx" in self.asm and hasattr(self, "kernel"):
            self.kernel = self.asm["ptx"].encode()

    module.CompiledKernel.__init__ = construct_with_ptx


def _compile_with_line_info(module: Any) -> None:
    compile_cuda = module.compile_cuda

    @functools.wraps(compile_cuda)
    def compile_with_lines(*arguments: Any, **keywords: Any) -> Any:
        if keywords.get("debug") or keywords.get("lineinfo"):
            return compile_cuda(*arguments, **keywords)
        # The program did not ask for lines, so it must not hear that some are missing.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "(?s).*Could not find source for function")
            return compile_cuda(*arguments, **{**keywords, "lineinfo": True})

    module.compile_cuda = compile_with_lines


def install() -> None:
    after_import("triton.compiler.compiler", _load_ptx_in_place_of_cubins)
    after_import("numba.cuda.dispatcher", _compile_with_line_info)
