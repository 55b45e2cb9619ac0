"""Fails the test whose kernel had a fault or a sanitizer's report, and gives the next test a working context."""

import gc
import sys
from collections.abc import Generator
from typing import Any

import pytest

from ptxrun_exec import is_under_exec, notices

Wrapper = Generator[None, Any, None]


class KernelFinding(AssertionError):
    """Its message is the report."""


def _take_findings() -> str:
    from ptxrun_exec import driver

    findings: str = driver.take_findings().decode(errors="replace").strip()
    if findings:
        # Each runtime keeps its own copy of the error until somebody asks for it.
        for release in driver.CUDA_RELEASES:
            driver.runtime(release).cudaGetLastError()
    return findings


class _Hooks:
    def __init__(self) -> None:
        self._notices: dict[str, None] = {}

    # Innermost, so that the output that pytest captures includes what the kernels printed.
    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Wrapper:
        outcome = yield
        findings = _take_findings()
        if not findings or isinstance(outcome.exception, KeyboardInterrupt):
            return
        finding = KernelFinding(findings)
        finding.__cause__ = outcome.exception
        # A unittest case keeps its outcomes aside, and pytest would report the first in place of ours.
        if kept := getattr(item, "_excinfo", None):
            finding.__cause__ = kept[0].value
            kept.clear()
        outcome.force_exception(finding)

    pytest_runtest_setup = pytest_runtest_teardown = pytest_runtest_call

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self) -> Wrapper:
        """A kernel that ran while a file was imported is that file's error."""
        report = (yield).get_result()
        if findings := _take_findings():
            report.outcome, report.longrepr, report.result = "failed", findings, []

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self) -> Wrapper:
        # Reports are what a worker of pytest-xdist sends home.
        (yield).get_result().ptxrun_notices = list(notices.said)

    def pytest_runtest_logfinish(self) -> None:
        """A traceback keeps its test's tensors, so after one test has filled the memory, the next would fail too."""
        if "out of memory" in str(getattr(sys, "last_value", "")):
            for name in ("last_type", "last_value", "last_traceback", "last_exc"):
                vars(sys).pop(name, None)
            gc.collect()

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._notices.update(dict.fromkeys(getattr(report, "ptxrun_notices", ())))

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        for notice in self._notices:
            terminalreporter.write_line(notice)


def pytest_configure(config: pytest.Config) -> None:
    if is_under_exec():
        notices.are_collected = True
        config.pluginmanager.register(_Hooks(), "ptxrun-findings")
