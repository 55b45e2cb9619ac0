"""The exceptions, and the reports that they carry."""

import dataclasses
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Position = tuple[int, int, int]
Answer = dict[str, Any]
_Record = TypeVar("_Record", bound="DataclassInstance")

_FINDING, _BAD_INPUT = 1, 2


@dataclass(frozen=True)
class SourceFrame:
    """A function and a line of its source. If `inlined` is set, the compiler has put it into the next frame."""

    function: str
    file: str
    line: int
    column: int
    inlined: bool
    approximate: bool
    in_toolkit: bool


@dataclass(frozen=True)
class Frame:
    """A line of PTX. `source` is the line of its source, such as "k.cu:12", if `.loc` gives one.

    `source_frames` has that line and the calls by which it was inlined, innermost first.
    """

    function: str
    file: str
    line: int
    instruction: str
    source: str
    source_frames: tuple[SourceFrame, ...] = dataclasses.field(default=(), kw_only=True)


@dataclass(frozen=True)
class Fault:
    """Why a kernel was stopped. The innermost frame comes first."""

    kind: str
    message: str
    kernel: str
    block: Position
    thread: Position
    stack: tuple[Frame, ...]
    place: str = ""
    kernel_name: str = ""


@dataclass(frozen=True)
class Side(Frame):
    """One thread's part in a report, such as a "write of 4 bytes"."""

    role: str
    block: Position
    thread: Position
    callers: tuple[str, ...] = ()
    kernel: str = ""
    kernel_name: str = ""
    place: str = ""


@dataclass(frozen=True)
class Report:
    """What the sanitizer found, `count` times at the same source lines. The side at fault comes first."""

    kind: str
    message: str
    sides: tuple[Side, ...]
    hint: str
    count: int


@dataclass(frozen=True)
class Diagnostic:
    """An error in PTX."""

    file: str
    line: int
    column: int
    message: str
    hint: str


class Error(Exception):
    """The base of ptxrun's own exceptions. Its text is what the command would print."""

    def __str__(self) -> str:
        # The other arguments are kept in `args` so that pickling works.
        return str(self.args[0]) if self.args else ""


class Finding(Error):
    """A fault, or the sanitizer's reports, or both. The single fields are those of the first that was found."""

    def __init__(self, report: str, kernel: str, fault: Fault | None, reports: tuple[Report, ...]) -> None:
        super().__init__(report, kernel, fault, reports)
        first, actor, frame = (
            (fault, fault, fault.stack[0])
            if fault is not None and not reports
            else (reports[0], reports[0].sides[0], reports[0].sides[0])
        )
        self.report: str = report
        self.fault: Fault | None = fault
        self.reports: tuple[Report, ...] = reports
        self.kind: str = first.kind
        self.message: str = first.message
        self.file: str = frame.file
        self.line: int = frame.line
        self.place: str = actor.place
        self.kernel: str = kernel
        self.block: Position = actor.block
        self.thread: Position = actor.thread


class InvalidPtx(Error, ValueError):
    """PTX that ptxas would refuse, or that does not link."""

    def __init__(self, text: str, diagnostics: tuple[Diagnostic, ...]) -> None:
        super().__init__(text, diagnostics)
        self.diagnostics: tuple[Diagnostic, ...] = diagnostics


class Unimplemented(Error, NotImplementedError):
    """Valid PTX that ptxrun cannot run. `fault` says where a kernel reached it, if one did."""

    def __init__(self, text: str, fault: Fault | None = None) -> None:
        super().__init__(text, fault)
        self.fault: Fault | None = fault


class CompileError(Error, ValueError):
    """CUDA source that the compiler refuses. The text has its diagnostics."""


class NoCompiler(Error, RuntimeError):
    """CUDA source was given, and neither nvcc nor NVRTC can be run."""


class UnknownName(Error, KeyError):
    """A KeyError whose text is not put in quotes."""


def _build(kind: type[_Record], fields: Answer) -> _Record:
    # The other keys are for the host and its streams, which only whole programs have.
    own = {each.name: fields[each.name] for each in dataclasses.fields(kind)}
    for name, part in ("stack", Frame), ("source_frames", SourceFrame):
        if name in own:
            own[name] = [_build(part, each) for each in own[name]]
    return kind(**{name: tuple(value) if isinstance(value, list) else value for name, value in own.items()})


def _report_of(fields: Answer) -> Report:
    return Report(**{**fields, "sides": tuple(_build(Side, each) for each in fields["sides"])})


def exception_for(answer: Answer, kernel: str = "") -> Exception:
    """For an answer of the library that has a `status`."""
    text = answer["error"].rstrip("\n")
    fault = _build(Fault, answer["fault"]) if "fault" in answer else None
    if answer["status"] == _FINDING:
        return Finding(text, kernel, fault, tuple(map(_report_of, answer["reports"])))
    if "is_compile_error" in answer:
        return CompileError(text)
    if "lacks_compiler" in answer:
        return NoCompiler(text)
    if answer["status"] != _BAD_INPUT:
        return MemoryError(text) if "is_out_of_memory" in answer else Unimplemented(text, fault)
    if "diagnostics" in answer:
        return InvalidPtx(text, tuple(Diagnostic(**each) for each in answer["diagnostics"]))
    return ValueError(text)
