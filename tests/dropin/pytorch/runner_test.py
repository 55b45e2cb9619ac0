"""What a user's pytest run looks like when kernels have bugs."""

import xml.etree.ElementTree as ElementTree

import pytest
import torch

pytestmark = pytest.mark.only_on_ptxrun

FAULTS = """
    import unittest

    import pytest
    import torch
    from kernels import scale_into

    ones = torch.ones(256, device="cuda")

    def overrun():
        return scale_into(ones, torch.zeros(128, device="cuda"), count=129)

    def test_overrun_that_nothing_looks_at():
        overrun()

    def test_context_works_again():
        assert scale_into(ones, torch.empty_like(ones)).sum().item() == 512

    def test_overrun_that_is_swallowed():
        with pytest.raises(RuntimeError, match="illegal memory access"):
            overrun().sum()

    def test_overrun_in_a_graph():
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            overrun()
        graph.replay()

    @pytest.fixture
    def faulty():
        overrun()

    def test_overrun_in_a_fixture(faulty):
        pass

    class Case(unittest.TestCase):
        def test_overrun_in_a_case(self):
            self.assertEqual(overrun().sum().item(), 256)

    @pytest.mark.xfail(strict=True)
    def test_expected_to_fail():
        overrun()

    def test_still_works():
        assert (ones + ones).sum().item() == 512
"""

UNWRITTEN = """
    import pytest
    import torch
    from kernels import branch_on_first

    def empty():
        return torch.empty(64, device="cuda")

    def written(step):
        x = empty()
        step(x)
        return x

    def index(*values):
        return torch.tensor(values, device="cuda")

    CASES = {
        "unwritten": lambda: empty(),
        "unwritten_again": lambda: empty(),
        "unwritten_in_a_gap": lambda: written(lambda x: x[::8].fill_(1))[4:],
        "unwritten_though_scaled": lambda: empty() * 2,
        "unwritten_though_scaled_in_place": lambda: empty().mul_(2),
        "unwritten_though_converted": lambda: empty().double().float(),
        "unwritten_though_joined": lambda: torch.cat([torch.ones(2, device="cuda"), empty()])[2:],
        "unwritten_though_copied": lambda: torch.ones(64, device="cuda").copy_(empty()),
        "unwritten_between_indices": lambda: empty().index_put_((index(1, 2),), torch.ones((), device="cuda")),
        "unwritten_though_summed": lambda: written(lambda x: x[1:].fill_(1)).sum(),
        "unwritten_though_multiplied": lambda: empty().view(8, 8) @ torch.ones(8, 8, device="cuda"),
        "unwritten_on_the_host": lambda: written(lambda x: x[:63].fill_(1)).cpu().cuda(),
        "unwritten_as_a_number": lambda: torch.full((1,), (empty() + 1)[3].item(), device="cuda"),
        "unwritten_in_print": lambda: torch.full((1,), len(str(empty())), device="cuda"),
        "a_part_on_the_host": lambda: written(lambda x: x[::2].fill_(1))[::2].cpu().cuda(),
        "a_row_summed": lambda: written(lambda x: x[:8].fill_(1)).view(8, 8).sum(1),
        "not_added": lambda: torch.addmm(empty().view(8, 8), *[torch.ones(8, 8, device="cuda")] * 2, beta=0),
        "masked": lambda: ((empty() > 0) & torch.zeros(64, dtype=torch.bool, device="cuda")).float(),
        "filled": lambda: written(lambda x: x[::8].fill_(1))[8:],
        "drawn": lambda: empty().normal_(),
        "joined": lambda: torch.cat([torch.ones(2, device="cuda"), empty()]),
        "indexed": lambda: empty().index_put_((index(0, 2),), torch.ones((), device="cuda")),
        "selected": lambda: torch.where(torch.ones(64, device="cuda") > 0, 1.0, empty()),
        "an_output": lambda: torch.add(torch.ones(64, device="cuda"), 1, out=empty()),
        "from_the_host": lambda: empty().copy_(torch.ones(64)),
    }

    @pytest.mark.parametrize("case", CASES)
    def test(case):
        branch_on_first[(1,)](CASES[case](), torch.zeros(1, device="cuda"))
"""


def reports_of(python, tmp_path, suite, *flags, **variables):
    """By test, the message of its failure, or None."""
    finished = python(suite, "-m", "pytest", "--junitxml=report.xml", *flags, name="test_user.py", **variables)
    assert finished.returncode == 1, finished.stdout + finished.stderr
    assert finished.stdout.count("CPU's bits") == 1
    cases = ElementTree.parse(tmp_path / "report.xml").iter("testcase")
    return {
        case.get("name"): next((each.get("message") for each in case if each.tag in ("failure", "error")), None)
        for case in cases
    }


@pytest.mark.parametrize("flags", [(), ("-n", "2")])
def test_a_fault_fails_its_own_test_alone(python, tmp_path, flags):
    reports = reports_of(python, tmp_path, FAULTS, *flags)
    assert len(reports) == 8
    for name, report in reports.items():
        if "overrun" in name:
            assert "0 bytes past the end of a tensor (512 bytes)" in report, name
        else:
            assert report is None, name


def test_the_sanitizer_knows_which_bytes_are_unwritten(python, tmp_path):
    reports = reports_of(python, tmp_path, UNWRITTEN, PTXRUN_SANITIZE="on")
    assert len(reports) == 25
    for name, report in reports.items():
        assert ("uninitialized value" in report) if "unwritten" in name else report is None, name


def test_memory_is_freed_after_a_test_runs_out(python, tmp_path):
    suite = """
        import gc, torch
        gc.disable()
        def test_too_large():
            tensors = [torch.ones(8, device="cuda")]
            tensors.append(tensors)
            torch.empty(1 << 40, device="cuda")
        def test_next():
            assert torch.cuda.memory_allocated() == 0
    """
    reports = reports_of(python, tmp_path, suite)
    assert "out of memory" in reports["test_too_large"] and reports["test_next"] is None


def test_says_once_whose_bits_they_are(python):
    finished = python("import torch; print((torch.ones(2, device='cuda') + 1).sum().item())")
    assert finished.stdout == "4.0\n"
    assert [line for line in finished.stderr.splitlines() if "CPU's bits" in line] == finished.stderr.splitlines()
    assert finished.stderr.count("CPU's bits") == 1


def test_is_inert_outside_exec(python):
    script = """
        import sys, torch
        def test():
            assert "ptxrun_exec.driver" not in sys.modules
            assert "CUDA (inactive)" not in torch._C._dispatch_dump("aten::add.Tensor")
    """
    assert python(script, "-m", "pytest", name="test_user.py", LD_AUDIT="", LD_LIBRARY_PATH="").returncode == 0
    assert "CUDA (inactive)" in torch._C._dispatch_dump("aten::add.Tensor")
