"""The sanitizer's summary and suppressions in a user's pytest run."""

import json

import pytest

pytestmark = pytest.mark.only_on_ptxrun

SUITE = """
    import pytest
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def racy(target, N: tl.constexpr):
        tl.store(target + tl.arange(0, N), tl.program_id(0))

    @triton.jit
    def known(target):
        tl.store(target, tl.program_id(0))

    kept = torch.ones(8, device="cuda"), torch.ones(8).pin_memory()

    @pytest.mark.parametrize("n", [32, 128])
    def test_racy(n):
        racy[(2,)](torch.zeros(n, dtype=torch.int32, device="cuda"), n)

    def test_known():
        known[(2,)](torch.zeros(1, dtype=torch.int32, device="cuda"))
"""


def test_each_test_that_meets_a_bug_fails_and_the_run_has_one_report(python, tmp_path):
    (tmp_path / "known.toml").write_text("[[suppress]]\nfile = 'test_user.py'\nkernel = 'known'\n")
    launcher = (
        "import subprocess, sys; sys.exit(subprocess.call(['ptxrun', 'exec', '--sanitize', '--leaks',"
        "'--json=out.json', '--suppressions=known.toml', '--', sys.executable, '-m', 'pytest', '-n', '2',"
        "sys.argv[1]]))"
    )
    finished = python(SUITE, "-c", launcher, name="test_user.py")
    assert "2 failed, 1 passed" in finished.stdout, finished.stdout + finished.stderr
    assert "it happened 32 times" in finished.stdout
    assert "it happened 128 times" in finished.stdout
    findings = json.loads((tmp_path / "out.json").read_text())
    ((place, count),) = [(each["place"], each["count"]) for each in findings["reports"]]
    assert place.endswith("test_user.py:9")
    assert (count, len(findings["suppressed"])) == (160, 1)
