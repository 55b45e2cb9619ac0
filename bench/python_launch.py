"""The median CPU time of a launch from Python, end to end: python bench/python_launch.py, with ptxrun installed."""

import time
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np
import ptxrun

ROOT = Path(__file__).resolve().parent.parent


def show(name: str, work: Callable[[], object], number: int = 1000) -> None:
    times = sorted(timeit.repeat(work, timer=time.process_time, number=number, repeat=15))
    print(f"{name:44} {1e6 * times[len(times) // 2] / number:8.1f} µs")


def main() -> None:
    module = ptxrun.load(ROOT / "examples/saxpy.ptx")
    sanitized = ptxrun.load(ROOT / "examples/saxpy.ptx", sanitize=True)
    functions = ptxrun.load(ROOT / "corpus/calls/several_results.ptx")
    x, y = np.ones(1024, np.float32), np.zeros(1024, np.float32)
    show("saxpy, 32 threads", lambda: module["saxpy"][1, 32](2, x, y, 32))
    show("saxpy, 4 blocks of 256", lambda: module["saxpy"][4, 256](2, x, y, 1024))
    show("saxpy, 32 threads, every other element", lambda: module["saxpy"][1, 32](2, x[::2], y[::2], 32))
    show("saxpy, 32 threads, sanitized", lambda: sanitized["saxpy"][1, 32](2, x, y, 32))
    show("call of divide", lambda: functions.call("divide", 17, 5))
    show("load of saxpy.ptx", lambda: ptxrun.load(ROOT / "examples/saxpy.ptx"), number=20)


if __name__ == "__main__":
    main()
