"""Faults and reports name lines of Python: those of the kernel, and that of its launch. A comment marks each."""

import importlib.util
import os
import pathlib
import subprocess
import sys
import tempfile
import textwrap
import unittest

if not all(map(importlib.util.find_spec, ("numba", "triton"))):
    print("skipped: it needs Numba and Triton")
    sys.exit(77)

CTYPES = """
    import ctypes, threading
    cuda = ctypes.CDLL("libcuda.so.1")
    context, module, kernel, memory = (ctypes.c_void_p() for _ in range(4))
    cuda.cuInit(0)
    cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
    cuda.cuCtxSetCurrent(context)
    cuda.cuMemAllocManaged(ctypes.byref(memory), ctypes.c_size_t(16), 1)  # allocation

    def launch(offset):
        cuda.cuCtxSetCurrent(context)
        ptx = '''.version 8.0 .target sm_80 .address_size 64
          .visible .entry k(.param .u64 p) { .reg .u64 a; ld.param.u64 a, [p]; st.global.u32 [a+%d], 1; }''' % offset
        cuda.cuModuleLoadData(ctypes.byref(module), ptx.encode())
        cuda.cuModuleGetFunction(ctypes.byref(kernel), module, b"k")
        cuda.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None, ctypes.byref(ctypes.pointer(memory)), None)  # launch
"""

TRITON = """
    import ctypes, triton, triton.language as tl

    class Small:
        dtype = tl.float32
        def data_ptr(self):
            address = ctypes.c_uint64()
            ctypes.CDLL("libcuda.so.1").cuMemAlloc_v2(ctypes.byref(address), ctypes.c_size_t(16))
            return address.value

    @triton.jit
    def fetch(x):
        return tl.load(x + tl.arange(0, 128))  # access

    @triton.jit
    def total(x):
        tl.store(x, tl.sum(fetch(x)))  # call

    triton.runtime.driver.active.set_current_device(0)
    total[(1,)](Small())  # launch
"""

NUMBA = """
    import numpy as np
    from numba import cuda

    @cuda.jit(device=True)
    def fetch(x, i):
        return x[i + 1000]  # access

    @cuda.jit({})
    def double(x):
        x[0] = 2 * fetch(x, cuda.grid(1))  # call

    double[1, 1](cuda.to_device(np.ones(4, np.float32)))  # launch
"""


class SourceLines(unittest.TestCase):
    NAME = "données.py"

    def setUp(self) -> None:
        self.folder = pathlib.Path(self.enterContext(tempfile.TemporaryDirectory()))

    def run_script(self, script: str, **variables: str) -> None:
        self.script = textwrap.dedent(script)
        (self.folder / self.NAME).write_text(self.script)
        environment = {**os.environ, "TRITON_CACHE_DIR": str(self.folder / "cache"), **variables}
        finished = subprocess.run([sys.executable, self.NAME], cwd=self.folder, env=environment, capture_output=True)
        self.errors = finished.stderr.decode()

    def expect(self, before: str, mark: str, after: str = "") -> None:
        [line] = [i for i, text in enumerate(self.script.split("\n"), 1) if text.endswith(f"# {mark}")]
        self.assertRegex(self.errors, rf"{before}{self.NAME}:{line}\b{after}")

    def expect_kernels_lines(self) -> None:
        self.expect("ptxrun: ", "access", ": out of bounds")
        self.expect(" at ", "call")
        self.expect("launched at ", "launch", "\n")

    def test_ctypes_in_a_thread(self) -> None:
        self.run_script(CTYPES + "    threading.Thread(target=launch, args=(400,)).start()")
        self.expect("launched at ", "launch", ", in launch\n")

    def test_the_hosts_side_of_a_race_and_a_leak(self) -> None:
        script = CTYPES + "    launch(0)\n    ctypes.string_at(memory, 4)  # read"
        self.run_script(script, PTXRUN_SANITIZE="on", PTXRUN_LEAKS="on")
        self.expect("the program at ", "read")
        self.expect("launched at ", "launch")
        self.expect("cuMemAllocManaged at ", "allocation")

    def test_triton_and_its_cache(self) -> None:
        self.NAME = "sums.py"  # Triton writes the name into its PTX, where ptxas takes only ASCII.
        # The cubin is made as it is outside `exec`.
        self.run_script(TRITON, PTXRUN_BUILDS="off")
        self.expect_kernels_lines()
        self.run_script(TRITON)
        self.expect_kernels_lines()

    def test_numba(self) -> None:
        for options in ("", "'void(float32[::1])'", "lto=False"):
            with self.subTest(options):
                self.run_script(NUMBA.format(options))
                self.expect_kernels_lines()

    def test_the_users_own_sitecustomize_still_runs(self) -> None:
        (self.folder / "site").mkdir()
        (self.folder / "site/sitecustomize.py").write_text("NAME = 'theirs'")
        script = "import sitecustomize, sys; sys.exit(sitecustomize.NAME)"
        self.run_script(script, PYTHONPATH=f"{os.environ['PYTHONPATH']}:{self.folder / 'site'}")
        self.assertEqual(self.errors, "theirs\n")


unittest.main()
