"""Coverage and the debugger on kernels of Triton and Numba. The expected values follow from the scripts' text."""

import importlib.util
import os
import pathlib
import re
import subprocess
import sys
import tempfile
import textwrap
import unittest

PTXRUN = sys.argv.pop(1)

if not all(map(importlib.util.find_spec, ("numba", "torch", "triton"))):
    print("skipped: it needs Numba, PyTorch and Triton")
    sys.exit(77)

TRITON = """\
    import torch, triton, triton.language as tl

    @triton.jit
    def clear_rows(x, turns):
        row = tl.program_id(0)
        if row == 0:
            tl.atomic_add(x, 1)  # runs 32
        for i in range(turns):
            tl.store(x + 32 + 32 * i + tl.arange(0, 32), row)  # runs 480
        if row > 7:
            tl.atomic_max(x, 5)  # runs 0

    @triton.jit
    def unused(x):
        tl.store(x, 1)  # runs 0

    clear_rows[(3,)](torch.zeros(256, dtype=torch.int32, device="cuda"), 5, num_warps=1)
"""

NUMBA = """\
    import numpy as np
    from numba import cuda

    @cuda.jit({})
    def scale(x, factor):
        i = cuda.grid(1)
        if i < 5:
            product = x[i] * factor  # runs 5
            x[i] = product + 1  # runs 5
        if i > 99:
            cuda.atomic.add(x, 0, 7)  # runs 0

    @cuda.jit
    def unused(x):
        x[0] = 1  # runs 0

    scale[1, 8](cuda.to_device(np.arange(8, dtype=np.float32)), np.float32(2.5))
"""


class Tools(unittest.TestCase):
    def run_script(self, script, *flags):
        self.folder = pathlib.Path(self.enterContext(tempfile.TemporaryDirectory()))
        (self.folder / "kernel.py").write_text(textwrap.dedent(script))
        finished = subprocess.run(
            [PTXRUN, "exec", *flags, "--", sys.executable, "kernel.py"],
            cwd=self.folder,
            env={**os.environ, "TRITON_CACHE_DIR": str(self.folder / "cache")},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        self.assertEqual(finished.returncode, 0, finished.stderr)
        return finished.stdout

    def debug(self, script, *commands):
        return self.run_script(script, "--debug", "--batch", *(word for each in commands for word in ("-ex", each)))

    def test_coverage_counts_kernels_that_were_never_compiled(self):
        for script in TRITON, NUMBA.format(""):
            self.run_script(script, "--coverage", "c.info")
            records = (self.folder / "c.info").read_text().splitlines()
            self.assertIn("FNDA:0,unused", records)
            for number, line in enumerate(script.splitlines(), 1):
                if "# runs " in line:
                    self.assertIn(f"DA:{number},{line.split()[-1]}", records)

    def test_steps_go_by_the_lines_of_triton(self):
        output = self.debug(TRITON, "break kernel.py:7", "run", "next", "next")
        self.assertEqual(re.findall(r"(?m)^(\d+)\t", output), ["7", "8", "9"], output)

    def test_steps_go_by_the_lines_of_numba(self):
        output = self.debug(NUMBA.format(""), "break kernel.py:8", "run", "next")
        self.assertEqual(re.findall(r"(?m)^(\d+)\t", output), ["8", "9"], output)

    def test_numba_describes_its_variables_for_debugging(self):
        commands = "break kernel.py:9 if i == 3", "run", "print product", "print factor"
        self.assertIn("$1 = 7.5\n$2 = 2.5\n", self.debug(NUMBA.format("debug=True, opt=False"), *commands))


unittest.main()
