"""A user's program, which strict mypy checks. An ignore comment that is not needed is an error there."""

from pathlib import Path

import numpy as np
import ptxrun

ROOT = Path(__file__).resolve().parents[3]


def main() -> tuple[list[float], int, int]:
    module: ptxrun.Module = ptxrun.load(ROOT / "examples/saxpy.ptx", sanitize=True, timeout=60, async_="late")
    kernel: ptxrun.Kernel = module["saxpy"]
    x, y = np.arange(4, dtype=np.float32), np.zeros(4, np.float32)
    kernel[(1, 1), np.int64(4), 0, 0](2, ptxrun.strided(x), y, len(x))
    quotient, _ = ptxrun.load([ROOT / "corpus/calls/several_results.ptx"]).call("divide", 17, 5)
    try:
        kernel.configure(1, 5, shared=0)(0, x, np.zeros(5, np.float32), 5)
    except ptxrun.Finding as finding:
        return [float(each) for each in y], quotient, finding.line
    raise AssertionError("the fifth thread reads past the end")


def mistakes(module: ptxrun.Module, finding: ptxrun.Finding) -> None:
    ptxrun.load("k.ptx", sanitise=True)  # type: ignore[call-arg]
    ptxrun.load("k.ptx", async_="never")  # type: ignore[arg-type]
    module["k"](1)  # type: ignore[operator]
    module["k"][4]  # type: ignore[index]
    module["k"][1.5, 32]  # type: ignore[index]
    module["k"].parameters[0].size.upper()  # type: ignore[attr-defined]
    module.variables["v"].upper()  # type: ignore[attr-defined]
    finding.reports[0].sides[0].thread[3]  # type: ignore[misc]
    finding.fault.kind  # type: ignore[union-attr]  # noqa: B018
