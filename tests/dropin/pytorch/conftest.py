"""Run these under `ptxrun exec`. Those not marked `only_on_ptxrun` pass on an H100 too."""

import os
import subprocess
import sys
import textwrap

import pytest
import torch


def pytest_configure(config):
    # Starting Inductor's workers takes longer than these tests' kernels do.
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    config.addinivalue_line("markers", "only_on_ptxrun: a GPU behaves otherwise")


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def caches(tmp_path_factory):
    return tmp_path_factory.mktemp("caches")


@pytest.fixture
def python(tmp_path, caches):
    """Runs a script in a process of its own, with more variables."""

    def run(script, *words, name="script.py", **variables):
        (tmp_path / name).write_text(textwrap.dedent(script))
        environment = {**os.environ, "PYTHONPATH": f"{os.path.dirname(__file__)}:{os.environ.get('PYTHONPATH', '')}"}
        environment.update({"TRITON_CACHE_DIR": str(caches / "triton"), **variables})
        command = [sys.executable, *words, name]
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=500)

    return run
