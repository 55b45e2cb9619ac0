import contextlib
import io
import pickle

import numpy as np
import ptxrun
import pytest
from kernels import ENDLESS, HEADER, ROOT, SAXPY


@pytest.mark.parametrize("step", [1, 2])
def test_a_fault(saxpy, step):
    x, y = np.ones(5, np.float32), np.zeros(6 * step, np.float32)[::step]
    with pytest.raises(ptxrun.Finding) as caught:
        saxpy[2, 4](2, x, y, 6)
    for finding in caught.value, pickle.loads(pickle.dumps(caught.value)):
        assert (finding.kind, finding.file, finding.kernel) == ("out of bounds", str(SAXPY), "saxpy")
        assert (finding.block, finding.thread, finding.reports) == ((1, 0, 0), (1, 0, 0), ())
        assert SAXPY.read_text().splitlines()[finding.line - 1].strip() == "ld.global.f32 value, [from];"
        assert finding.fault.stack[0].instruction == "ld.global.f32 value, [from];"
        assert "0 bytes past the end of argument 2 (20 bytes)" in finding.message
        assert str(finding) == finding.report
        assert finding.report.startswith(f"{SAXPY}:{finding.line}: out of bounds: {finding.message}\n")
    # The first block had finished.
    assert y.tolist() == [2, 2, 2, 2, 0, 0]
    saxpy[2, 4](2, x, y, 5)
    assert y.tolist() == [4, 4, 4, 4, 2, 0]


def test_a_race_is_reported_by_each_launch():
    kernel = ptxrun.load(ROOT / "examples/missing_barrier.ptx", sanitize=True)["reverse"]
    for _ in range(2):
        with pytest.raises(ptxrun.Finding, match="race") as caught:
            kernel[1, 4](np.arange(4, dtype=np.uint32))
        finding = pickle.loads(pickle.dumps(caught.value))
        (report,) = finding.reports
        assert (finding.kind, finding.kernel, finding.fault) == ("race", "reverse", None)
        assert {side.instruction.split()[0] for side in report.sides} == {"ld.shared.u32", "st.shared.u32"}
        assert sum(side.thread[0] for side in report.sides) == 3


def test_suppressions(tmp_path, monkeypatch):
    def launch(**keywords):
        module = ptxrun.load(ROOT / "examples/missing_barrier.ptx", sanitize=True, **keywords)
        module["reverse"][1, 4](np.arange(4, dtype=np.uint32))

    for kernel in "reverse", "other":
        (tmp_path / kernel).write_text(f"[[suppress]]\nkernel = '{kernel}'\n")
    launch(suppressions=tmp_path / "reverse")
    launch(suppressions=[tmp_path / "other", str(tmp_path / "reverse")])
    monkeypatch.setenv("PTXRUN_SUPPRESSIONS", str(tmp_path / "reverse"))
    launch()
    with pytest.raises(ptxrun.Finding, match="race"):
        launch(suppressions=tmp_path / "other")
    with pytest.raises(ValueError, match="missing"):
        launch(suppressions=tmp_path / "missing")


def test_a_race_between_overlapping_views():
    saxpy = ptxrun.load(SAXPY, sanitize=True)["saxpy"]
    data = np.ones(65, np.float32)
    saxpy[2, 32](2, data, data, 64)
    with pytest.raises(ptxrun.Finding, match="race.*arguments 2, 3"):
        saxpy[2, 32](2, data[1:], data[:-1], 64)


def test_leaks():
    text = ".extern .func (.param .b64 p) malloc(.param .b64 n); .entry k() { .reg .b64 p; call (p), malloc, (24); }"
    ptxrun.load(text, sanitize=True)["k"][1, 1]()
    with pytest.raises(ptxrun.Finding, match="leak: 1 block of 24 bytes"):
        ptxrun.load(text, sanitize=True, leaks=True)["k"][1, 1]()


@pytest.mark.parametrize(
    ("keywords", "environment", "kind"),
    [
        ({"timeout": 0.05}, {}, "timeout"),
        ({"max_steps": 1000}, {}, "step limit"),
        ({}, {"PTXRUN_TIMEOUT": "0.05"}, "timeout"),
        ({}, {"PTXRUN_MAX_STEPS": "1e3"}, "step limit"),
    ],
)
def test_limits(monkeypatch, keywords, environment, kind):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(ptxrun.Finding) as caught:
        ptxrun.load(HEADER + ENDLESS, **keywords)["endless"][1, 1](np.zeros(1, np.uint32), 0)
    assert caught.value.kind == kind


def test_what_is_not_implemented_is_no_finding():
    text = """.entry k(.param .u64 p) { .reg .b64 a; .reg .b32 v; ld.param.u64 a, [p];
      txq.normalized_coords.b32 v, [a]; }"""
    with pytest.raises(ptxrun.Unimplemented, match="this query") as caught:
        ptxrun.load(HEADER + text)["k"][1, 1](np.zeros(1, np.uint32))
    assert not isinstance(caught.value, ptxrun.Finding)
    assert pickle.loads(pickle.dumps(caught.value)).fault.stack[0].line == 5


def test_printed_text_comes_before_a_finding():
    text = f"""{HEADER}.extern .func (.param .b32 r) vprintf(.param .b64 f, .param .b64 a);
      .global .b8 text[] = {{{", ".join(map(str, "é".encode() + bytes([255, 10, 0])))}}};
      .entry k() {{ .reg .b64 t; cvta.global.u64 t, text; call (_), vprintf, (t, 0); trap; }}"""
    with contextlib.redirect_stdout(io.StringIO()) as out, pytest.raises(ptxrun.Finding, match="trap"):
        ptxrun.load(text)["k"][1, 2]()
    assert out.getvalue() == "é\ufffd\n" * 2
