"""What a module was loaded from, and how a name is found in it."""

import os
import sys
import threading
import warnings
from collections.abc import Sequence

from . import _native
from ._errors import Answer, Error, UnknownName
from ._native import Handle, Sources
from ._turns import in_turn


def _word(key: str, value: str) -> bytes:
    if not isinstance(value, str | os.PathLike):
        raise TypeError(f"a {key} is a str, not {type(value).__name__}")
    word = os.fsencode(f"{key}={os.fspath(value)}")
    if b"\0" in word:
        raise ValueError(f"a {key} cannot hold a null character")
    return word


class Code:
    """PTX, all of which is loaded at once."""

    def __init__(self, handle: Handle) -> None:
        self._handle = handle

    def symbols(self, kind: str) -> list[str]:
        symbols: list[str] = self._handle.contents[f"{kind}s"]
        return symbols

    def find(self, kind: str, name: object) -> tuple[Handle, Answer]:
        """The module that has the "kernel", "function" or "variable", and its description. Raises UnknownName."""
        if not isinstance(name, str):
            raise TypeError(f"a {kind} is named by a str, not by {type(name).__name__}")
        if not name or "\0" in name:
            raise UnknownName(f"there is no {kind} {name!r}")
        return self._find(kind, name)

    def _find(self, kind: str, name: str) -> tuple[Handle, Answer]:
        return self._handle, self._handle.find(kind, name)


class _OnDemand(Code):
    """Code that is read again for a name that is asked for."""

    def __init__(self, sources: Sources, words: list[bytes], options: bytes) -> None:
        # The current folder may change before then.
        self._sources = [(name if text is not None else os.path.abspath(name), text) for name, text in sources]
        self._words = [*words, _word("folder", os.getcwd())]
        self._options = options
        self._listed: Answer | None = None
        self._lock = threading.RLock()

    def symbols(self, kind: str) -> list[str]:
        if self._listed is None:
            listed = _native.list_symbols(self._sources, self._words)
            self._listed = {key: list(dict.fromkeys(names)) for key, names in listed.items()}
        symbols: list[str] = self._listed[f"{kind}s"]
        return symbols

    def _load(self, kind: str, name: str, more: Sequence[bytes], earlier: Handle | None = None) -> Answer:
        words = [*self._words, _word("kind", kind), _word("name", name), *more]
        try:
            return _native.load(self._sources, words, self._options, earlier)
        except ValueError as error:
            if isinstance(error, Error):
                raise
            raise UnknownName(str(error)) from None


class _Binaries(_OnDemand):
    """A library may have hundreds of modules, so each is loaded when something in it is first asked for."""

    def __init__(self, sources: Sources, words: list[bytes], options: bytes) -> None:
        super().__init__(sources, words, options)
        self._handles: dict[str, Handle] = {}
        self._homes: dict[tuple[str, str], tuple[Handle, str]] = {}

    def _find(self, kind: str, name: str) -> tuple[Handle, Answer]:
        with self._lock:
            if (kind, name) not in self._homes:
                answer = self._load(kind, name, [_word("loaded", key) for key in self._handles])
                if "module" in answer:
                    self._handles[answer["key"]] = _handle_for(answer)
                self._homes[kind, name] = self._handles[answer["key"]], answer["symbol"]
        handle, symbol = self._homes[kind, name]
        return handle, handle.find(kind, symbol)


class _CudaSource(_OnDemand):
    """The compiler drops functions and templates that no kernel uses, so it runs again for each that is asked for."""

    def __init__(self, handle: Handle, sources: Sources, words: list[bytes], options: bytes) -> None:
        super().__init__(sources, words, options)
        self._handle = handle

    def symbols(self, kind: str) -> list[str]:
        return super().symbols(kind) if kind == "function" else Code.symbols(self, kind)

    def _find(self, kind: str, name: str) -> tuple[Handle, Answer]:
        # Only the compiler knows a function's result type, and whether it has dropped an overload.
        if kind != "function":
            try:
                return super()._find(kind, name)
            except UnknownName:
                if kind != "kernel" or "<" not in name:
                    raise
        with self._lock:
            return in_turn(self._handle.state, lambda: self._compile_for(kind, name))

    def _compile_for(self, kind: str, name: str) -> tuple[Handle, Answer]:
        answer = self._load(kind, name, [], self._handle)
        handle = _handle_for(answer)
        described = handle.find(kind, answer["symbol"])
        handle.state = self._handle.state or handle.state
        self._handle.successor = handle
        self._handle = handle
        if "kept" in answer:
            self._words.append(_word("kept", answer["kept"]))
        return handle, described | {key: answer[key] for key in ("types", "result_element") if key in answer}


def _handle_for(answer: Answer) -> Handle:
    handle = Handle(answer)
    for text in answer["warnings"]:
        warnings.warn(text, RuntimeWarning, stacklevel=2)
    return handle


def open_code(sources: Sources, settings: Sequence[tuple[str, str]], kernel: str, options: bytes) -> Code:
    """`settings` are the words of LoadRequest in api/cpp/load_request.h."""
    words = [_word(key, value) for key, value in settings]
    words += [_word("packages", each) for each in sys.path if isinstance(each, str) and each]
    answer = _native.load(sources, [*words, _word("name", kernel)], options)
    if "is_library" in answer:
        return _Binaries(sources, words, options)
    if not answer["is_compiled"]:
        return Code(_handle_for(answer))
    if "kept" in answer:
        words.append(_word("kept", answer["kept"]))
    return _CudaSource(_handle_for(answer), sources, words, options)
