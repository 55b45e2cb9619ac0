"""Runs the transcripts of the tutorial, whose tools the other pages do without. `...` stands for any lines."""

import importlib.util
import os
import pathlib
import re
import shutil
import subprocess
import sys
import tempfile
import unittest

ROOT = pathlib.Path(__file__).resolve().parents[3]
SECTIONS = (ROOT / "docs/start/tutorial.md").read_text().split("\n## ")
PTXRUN = pathlib.Path(sys.argv.pop(1))

if not shutil.which("nvcc") or not all(map(importlib.util.find_spec, ("torch", "triton"))):
    print("skipped: it needs nvcc, PyTorch and Triton")
    sys.exit(77)


class Tutorial(unittest.TestCase):
    def follow(self, title):
        folder = pathlib.Path(self.enterContext(tempfile.TemporaryDirectory())) / "tutorial"
        shutil.copytree(ROOT / "examples", folder)
        path = f"{PTXRUN.parent}:{pathlib.Path(sys.executable).parent}:{os.environ['PATH']}"
        [section] = [each for each in SECTIONS if title in each.partition("\n")[0]]
        for excerpt in re.findall(r"```(?:cuda|python)\n(.*?)```", section, re.DOTALL):
            self.assertIn(excerpt, (folder / re.findall(r"examples/([\w.]+)", section)[0]).read_text())
        steps = re.split(r"(?m)^\$ ", "".join(re.findall(r"```console\n(.*?)```", section, re.DOTALL)))[1:]
        self.assertGreater(len(steps), 3)
        for step in steps:
            command, *lines = step.splitlines(keepends=True)
            output = subprocess.run(
                ["bash", "-c", f"exec 2>&1; {command}"],
                cwd=folder,
                env={**os.environ, "PATH": path, "TRITON_CACHE_DIR": str(folder / "cache")},
                stdout=subprocess.PIPE,
                text=True,
            ).stdout
            pattern = "".join(r"(?:.*\n)*?" if line == "...\n" else re.escape(line) for line in lines)
            self.assertTrue(re.fullmatch(pattern, output), f"$ {command}{output}")
            # What the page leaves out has no PTX either.
            self.assertNotRegex(output, r"PTX|\.ptx|%r|<module>:|_Z\d")

    def test_an_overrun_in_cuda(self):
        self.follow("overruns")

    def test_a_race_in_cuda(self):
        self.follow("race")

    def test_a_missing_mask_in_triton(self):
        self.follow("Triton")


unittest.main()
