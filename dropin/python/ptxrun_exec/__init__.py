"""What PyTorch, Triton and pytest need under `ptxrun exec`. They load it by entry points. It is inert elsewhere."""

import os


def is_under_exec() -> bool:
    return "ptxrun/libredirect.so" in os.environ.get("LD_AUDIT", "")


def activate_pytorch() -> None:
    """PyTorch calls this at the end of its import, once for each distribution that declares it."""
    if is_under_exec():
        from ptxrun_exec import autotuning, pytorch

        if pytorch.install():
            autotuning.install()
