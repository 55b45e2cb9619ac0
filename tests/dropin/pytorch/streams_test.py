"""Missing waits between PyTorch's operators, Triton's kernels and the host."""

import xml.etree.ElementTree as ElementTree

import pytest

pytestmark = pytest.mark.only_on_ptxrun

SUITE = """
    import pytest
    import torch
    from kernels import scale_into

    main, side = torch.cuda.current_stream(), torch.cuda.Stream()

    @pytest.fixture(params=["waits", "races"])
    def waits(request):
        yield request.param == "waits"
        torch.cuda.synchronize()

    def test_operator_then_kernel(waits):
        source = torch.ones(128, device="cuda")
        if waits:
            side.wait_stream(main)
        with torch.cuda.stream(side):
            scale_into(source, torch.empty_like(source))

    def test_blocking_copy_then_kernel_then_operator(waits):
        source = torch.ones(128).cuda()
        with torch.cuda.stream(side):
            target = scale_into(source, torch.empty_like(source))
        if waits:
            main.wait_stream(side)
        target.sum()

    def test_columns(waits):
        matrix = torch.zeros(64, 64, device="cuda")
        side.wait_stream(main)
        matrix[:, : 32 if waits else 33].add_(1)
        with torch.cuda.stream(side):
            matrix[:, 32:].add_(1)

    def test_pinned_result(waits):
        copy = torch.empty(128, pin_memory=True).copy_(torch.ones(128, device="cuda"), non_blocking=True)
        if waits:
            main.synchronize()
        copy.sum()

    def test_pinned_memory_is_reused(waits):
        for step in range(3):
            with torch.cuda.stream(side):
                batch = torch.full((128,), step).pin_memory().to("cuda", non_blocking=True)
            if waits:
                main.wait_stream(side)
            batch * 2
"""


def test_a_missing_wait_is_a_race(python, tmp_path):
    python(SUITE, "-m", "pytest", "--junitxml=report.xml", name="test_user.py", PTXRUN_SANITIZE="on")
    cases = list(ElementTree.parse(tmp_path / "report.xml").iter("testcase"))
    assert len(cases) == 10
    for case in cases:
        report = "".join(each.text or "" for each in case if each.tag in ("failure", "error"))
        if "[races]" in case.get("name"):
            assert ": race: " in report and "test_user.py:" in report, case.get("name")
        else:
            assert not report, case.get("name")
