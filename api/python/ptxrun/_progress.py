"""Lets Python run signal handlers, and show printed text, while a kernel runs."""

import ctypes
import threading
from collections.abc import Generator
from types import GeneratorType
from typing import Any

from ._errors import Answer
from ._native import Handle, Listener

# ctypes swallows what a callback raises, and a signal's handler may raise on entry to a function, before any `try`.
# A generator is resumed inside its `try`.
_RESUME = Listener(GeneratorType.send)


def _listen(raised: list[BaseException]) -> Generator[None, Any, None]:
    try:
        progress = (yield)[0]
        while True:
            if progress.printed_size:
                _show(ctypes.string_at(progress.printed, progress.printed_size).decode(errors="replace"))
            progress.goes_on = True
            progress = (yield)[0]
    except GeneratorExit:
        return
    except BaseException as error:
        raised.append(error)
    while True:
        yield


def _show(text: str) -> None:
    print(text, end="", flush=True)


def run(handle: Handle, routine: int, shape: bytes, values: bytes, arrays: bytes) -> Answer:
    """Launches, and raises what a signal's handler raised meanwhile."""
    raised: list[BaseException] = []
    # Only the main thread runs handlers. Another that came back for the GIL while Python exits would abort the process.
    if threading.get_ident() == threading.main_thread().ident:
        listener = _listen(raised)
        next(listener)
        answer = handle.launch(routine, shape, values, arrays, threading.active_count() > 1, _RESUME, listener)
        # Left to the collector, it would lose a signal that came just then.
        listener.close()
    else:
        answer = handle.launch(routine, shape, values, arrays, True, None, None)
    if "printed" in answer:
        _show(answer["printed"])
    if raised:
        raise raised.pop()
    return answer
