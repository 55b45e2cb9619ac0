"""Tells `exec --coverage` of each Triton and Numba function, since one that is never called has no PTX."""

import ast
import functools
import hashlib
import inspect
import os
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ptxrun_exec.imports import after_import

# Each module's class, and the attribute that holds the user's function.
_CLASSES = {"triton.runtime.jit": ("JITFunction", "fn"), "numba.cuda.dispatcher": ("CUDADispatcher", "py_func")}
_FRAMEWORKS = ("triton", "numba", "torch")


def _does_nothing(statement: ast.stmt) -> bool:
    is_docstring = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_docstring or isinstance(statement, ast.Pass)


def _note(function: Callable[..., Any], folder: Path) -> None:
    try:
        lines, first = inspect.getsourcelines(function)
        definition = ast.parse(textwrap.dedent("".join(lines))).body[0]
        if not isinstance(definition, ast.FunctionDef):
            return
        statements = [each for each in ast.walk(definition) if isinstance(each, ast.stmt) and not _does_nothing(each)]
        # Numba gives a function's entry the line of its decorator, so the range starts there.
        numbers = " ".join(str(each) for each in [first, *sorted({first - 1 + each.lineno for each in statements})])
        text = os.fsencode(f"{numbers}\n{definition.name}\n{os.path.abspath(inspect.getfile(function))}")
        unfinished = folder / f"{os.getpid()}-{id(function)}.new"
        unfinished.write_bytes(text)
        unfinished.replace(folder / f"{hashlib.sha256(text).hexdigest()}.function")
    except (OSError, SyntaxError, TypeError):
        return  # It has no source, or `exec` has ended.


def _watch(module: Any, folder: Path) -> None:
    name, attribute = _CLASSES[module.__name__]
    kind = getattr(module, name)
    construct = kind.__init__

    @functools.wraps(construct)
    def construct_and_note(self: Any, *arguments: Any, **keywords: Any) -> None:
        construct(self, *arguments, **keywords)
        function = getattr(self, attribute, None)
        if inspect.isfunction(function) and str(function.__module__).partition(".")[0] not in _FRAMEWORKS:
            _note(function, folder)

    kind.__init__ = construct_and_note


def install() -> None:
    folder = os.environ.get("PTXRUN_TALLY_FOLDER")
    if folder and os.environ.get("PTXRUN_TALLY_COVERAGE") == "on":
        for name in _CLASSES:
            after_import(name, functools.partial(_watch, folder=Path(folder)))
