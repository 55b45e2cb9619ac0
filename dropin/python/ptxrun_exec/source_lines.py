"""Source lines for the sanitizer's reports on Triton's kernels. The copy of the PTX in a cubin has lost them."""

import functools
import os
from typing import Any

from ptxrun_exec.imports import after_import


def _load_ptx_in_place_of_cubins(module: Any) -> None:
    construct = module.CompiledKernel.__init__

    @functools.wraps(construct)
    def construct_with_ptx(self: Any, *arguments: Any, **keywords: Any) -> None:
        construct(self, *arguments, **keywords)
        if "ptx" in self.asm:
            self.kernel = self.asm["ptx"].encode()

    module.CompiledKernel.__init__ = construct_with_ptx


def install() -> None:
    if os.environ.get("PTXRUN_SANITIZE") == "on":
        after_import("triton.compiler.compiler", _load_ptx_in_place_of_cubins)
