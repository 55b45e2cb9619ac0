"""Loading PTX, CUDA source and binaries."""

import math
import os
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar

from numpy.typing import DTypeLike

from ._code import Code, open_code
from ._errors import Answer
from ._native import OPTIONS, Handle
from ._routines import Function, Kernel, whole_number
from ._variables import Variables

Source = str | bytes | os.PathLike[str]
_Routine = TypeVar("_Routine", Kernel, Function)


class _Routines(Mapping[str, _Routine], Generic[_Routine]):
    """A module's kernels or functions. It lists their symbols, and also finds them by their names in C++."""

    def __init__(self, code: Code, kind: str, make: Callable[[Handle, Answer], _Routine]) -> None:
        self._code = code
        self._kind = kind
        self._make: Callable[[Handle, Answer], _Routine] = make
        self._found: dict[str, _Routine] = {}

    def __getitem__(self, name: str) -> _Routine:
        if name not in self._found:
            self._found[name] = self._make(*self._code.find(self._kind, name))
        return self._found[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._code.symbols(self._kind))

    def __len__(self) -> int:
        return len(self._code.symbols(self._kind))

    def __repr__(self) -> str:
        return repr(dict(self))


class Module:
    """Linked PTX, on a device of its own. `load` makes one."""

    def __init__(self, code: Code) -> None:
        self.kernels: Mapping[str, Kernel] = _Routines(code, "kernel", Kernel)
        self.functions: Mapping[str, Function] = _Routines(code, "function", Function)
        self.variables: Variables = Variables(code)

    def __getitem__(self, name: str) -> Kernel:
        """The kernel of this name in PTX or in C++. Raises KeyError."""
        return self.kernels[name]

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and name in self.kernels

    def __iter__(self) -> Iterator[str]:
        return iter(self.kernels)

    def __repr__(self) -> str:
        return f"<ptxrun.Module with kernels {list(self.kernels)} and functions {list(self.functions)}>"

    def call(self, name: str, *arguments: object, returns: DTypeLike | Sequence[DTypeLike] | None = None) -> Any:
        """Runs a `.func` or `__device__` function in one thread. Returns None, its result, or a tuple of results."""
        return self.functions[name](*arguments, returns=returns)


def _read(source: Source, number: int) -> tuple[bytes, bytes | None]:
    """The name for messages, and the content."""
    if isinstance(source, str) and any(mark in source for mark in "\n\r{") and not os.path.exists(source):
        source = source.encode()
    if isinstance(source, bytes):
        return b"<text %d>" % number if number > 1 else b"<text>", source
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"expected a path or PTX text, not {type(source).__name__}")
    with Path(source).open("rb") as file:
        # The library reads a regular file itself: a binary may be huge, and source includes what lies beside it.
        is_regular = os.path.isfile(source) and os.fspath(source) != "-"
        return os.fsencode(source), None if is_regular else file.read()


_Number = TypeVar("_Number", int, float)


def _from_environment(variable: str, parse: Callable[[str], _Number]) -> _Number | None:
    text = os.environ.get(variable)
    try:
        return parse(text) if text else None
    except ValueError:
        raise ValueError(f"{variable} must be a number, not {text!r}") from None


def _count(text: str) -> int:
    """Reads a count as the command does, so 1e6 is one too."""
    if text.isdigit():
        return int(text)
    if not float(text).is_integer():
        raise ValueError(text)
    return int(float(text))


def load(
    source: Source | Iterable[Source],
    *more: Source,
    gpu: str | None = None,
    compiler: str | None = None,
    sanitize: bool = False,
    leaks: bool = False,
    suppressions: str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | None = None,
    timeout: float | None = None,
    max_steps: int | None = None,
    cores: int | None = None,
    contraction: bool = True,
    async_: Literal["early", "late"] = "early",
    schedule: int = 0,
    kernel: str = "",
    module: int | None = None,
    nvcc: str | os.PathLike[str] | None = None,
    nvcc_flags: str | Iterable[str] = (),
) -> Module:
    """Loads PTX, CUDA source or binaries, given as paths or as content. The keywords are flags of `ptxrun run`.

    Raises InvalidPtx, and for CUDA source CompileError or NoCompiler.
    """
    if gpu is not None and not isinstance(gpu, str):
        raise ValueError(f"gpu is a name such as 'a100' or 'sm_89', not {gpu!r}")
    gpu = os.environ.get("PTXRUN_GPU") or None if gpu is None else gpu
    if compiler is not None and not isinstance(compiler, str):
        raise ValueError(f"compiler is a string such as '13.0', not {compiler!r}")
    compiler = os.environ.get("PTXRUN_COMPILER") or None if compiler is None else compiler
    if async_ not in ("early", "late"):
        raise ValueError(f"async_ is 'early' or 'late', not {async_!r}")
    if leaks and not sanitize:
        raise ValueError("leaks=True needs sanitize=True")
    if suppressions is not None and not sanitize:
        raise ValueError("suppressions needs sanitize=True")
    if suppressions is None:
        suppressions = (sanitize and os.environ.get("PTXRUN_SUPPRESSIONS")) or ()
    timeout = _from_environment("PTXRUN_TIMEOUT", float) if timeout is None else timeout
    max_steps = _from_environment("PTXRUN_MAX_STEPS", _count) if max_steps is None else max_steps
    cores = _from_environment("PTXRUN_CORES", _count) if cores is None else cores
    if timeout is not None and not 0 < timeout < math.inf:
        raise ValueError(f"timeout must be a positive number of seconds, not {timeout}")
    options = OPTIONS.pack(
        timeout or 0,
        0 if max_steps is None else whole_number(max_steps, "max_steps", 1, bits=64),
        whole_number(schedule, "schedule", 0, bits=64),
        whole_number(cores or 0, "cores", 0),
        contraction,
        async_ == "late",
        sanitize,
        leaks,
    )
    is_several = isinstance(source, Iterable) and not isinstance(source, str | bytes)
    sources: list[Source] = [*source, *more] if is_several else [source, *more]  # type: ignore[misc, list-item]
    if not sources:
        raise ValueError("there is no PTX to load")
    flags = shlex.split(nvcc_flags) if isinstance(nvcc_flags, str) else nvcc_flags
    settings = [("flag", each) for each in flags]
    for path in [suppressions] if isinstance(suppressions, str | os.PathLike) else suppressions:
        settings.append(("suppressions", os.path.abspath(path)))
    if gpu is not None:
        settings.append(("gpu", gpu))
    if compiler is not None:
        settings.append(("compiler", compiler))
    if nvcc is not None:
        settings.append(("nvcc", os.path.abspath(nvcc) if "/" in os.fspath(nvcc) else os.fspath(nvcc)))
    if module is not None:
        settings.append(("module", str(whole_number(module, "module", 1))))
    return Module(open_code([_read(each, number) for number, each in enumerate(sources, 1)], settings, kernel, options))
