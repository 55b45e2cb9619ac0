"""Times what comes before a kernel runs, and how costs grow: python3 bench/startup.py BUILD_FOLDER. Needs nvcc."""

import ctypes
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = Path(sys.argv[1]).resolve()
PTXRUN = BUILD / "bin/ptxrun"
CUB = """#include <cub/cub.cuh>
template <class T> void use(T* a, T* b, size_t& n) {
  cub::DeviceRadixSort::SortKeys(a, n, a, b, 9);
  cub::DeviceScan::InclusiveSum(a, n, a, b, 9);
  cub::DeviceReduce::Sum(a, n, a, b, 9);
}
""" + "".join(
    f"template void use({each}*, {each}*, size_t&);\n" for each in ("int", "float", "double", "short", "long", "char")
)
SMALL = """
.entry small(.param .u64 out) { .reg .b32 t; .reg .b64 a;
  ld.param.u64 a, [out]; mov.u32 t, %tid.x; mad.wide.u32 a, t, 4, a; st.global.u32 [a], t; }
"""
HEADER = ".version 8.3\n.target sm_90\n.address_size 64\n"


def cost_of(*words: str | Path, runs: int = 5) -> tuple[float, float]:
    """The least seconds and megabytes of a command."""
    costs = []
    for _ in range(runs):
        start = time.perf_counter()
        with subprocess.Popen(words, stdout=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        if status != 0:
            sys.exit(f"{words} failed")
        costs.append((time.perf_counter() - start, usage.ru_maxrss / 1024))
    return min(costs)


def run_small(file: str, *flags: str) -> tuple[float, float]:
    return cost_of(PTXRUN, "run", file, "--kernel=small", "--block=256", "--arg=u32[256]", "--cores=1", *flags)


def enlarged(text: str, megabytes: int) -> str:
    """Copies of a module, each with its own names, and the small kernel."""
    header, body = re.split(r"(?<=\.address_size 64)", text)
    copies = (body.replace("_Z", f"_Z{i}") for i in range(round(megabytes * 1e6 / len(text))))
    return header + "".join(copies) + SMALL


def time_small_kernel() -> None:
    Path("small.ptx").write_text(HEADER + SMALL)
    saxpy, _ = cost_of(PTXRUN, "run", HERE.parent / "examples/saxpy.toml", runs=20)
    print(f"examples/saxpy.toml, with process start: {saxpy * 1e3:.1f} ms")
    for blocks in (100_000, 1_000_000):
        seconds, megabytes = run_small("small.ptx", f"--grid={blocks}")
        print(f"{blocks} blocks: {seconds:.3f} s, {megabytes:.0f} MB")


def time_modules() -> None:
    Path("cub.cu").write_text(CUB)
    subprocess.run(["nvcc", "-ptx", "-arch=sm_90", "cub.cu"], check=True)
    text = Path("cub.ptx").read_text()
    ours, _ = cost_of(PTXRUN, "check", "cub.ptx")
    theirs, _ = cost_of("ptxas", "-O0", "-arch=sm_90", "cub.ptx", runs=2)
    print(f"check of {len(text) / 1e6:.1f} MB: {ours:.2f} s, and ptxas -O0 takes {theirs / ours:.1f} times as long")
    for megabytes in (2, 20):
        size = Path("large.ptx").write_text(enlarged(text, megabytes))
        run, _ = run_small("large.ptx")
        check, _ = cost_of(PTXRUN, "check", "large.ptx", runs=2)
        print(f"{size / 1e6:.1f} MB: one small kernel {run:.3f} s, check {check:.2f} s")


def time_driver() -> None:
    cuda = ctypes.CDLL(str(BUILD / "lib/ptxrun/libcuda.so.1"))

    def call(name: str, *arguments: object) -> None:
        if (result := cuda[name](*arguments)) != 0:
            sys.exit(f"{name} gave {result}")

    context, module, kernel, out = (ctypes.c_void_p() for _ in range(4))
    call("cuInit", 0)
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
    call("cuCtxSetCurrent", context)
    call("cuMemAlloc_v2", ctypes.byref(out), ctypes.c_size_t(4))
    for name in ("large.ptx", "small.ptx"):
        image = Path(name).read_bytes()
        start = time.perf_counter()
        call("cuModuleLoadData", ctypes.byref(module), image)
        call("cuModuleGetFunction", ctypes.byref(kernel), module, b"small")
        print(f"libcuda, loading {len(image)} bytes: {(time.perf_counter() - start) * 1e3:.2f} ms")
    launches = 20_000
    arguments = (ctypes.c_void_p * 1)(ctypes.addressof(out))
    start = time.perf_counter()
    for _ in range(launches):
        call("cuLaunchKernel", kernel, 1, 1, 1, 1, 1, 1, 0, None, arguments, None)
    call("cuCtxSynchronize")
    print(f"libcuda, a launch of one thread from Python: {(time.perf_counter() - start) / launches * 1e6:.1f} us")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        time_small_kernel()
        time_modules()
        time_driver()
