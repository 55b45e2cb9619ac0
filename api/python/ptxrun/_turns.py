"""Launches from different threads run at once, unless one could write memory that the other uses."""

import os
import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

Span = tuple[int, int, bool]  # The start, the end, and whether it can be written.
_Result = TypeVar("_Result")


class _Turn:
    __slots__ = ("lock", "spans", "thread")

    def __init__(self, spans: Sequence[Span]) -> None:
        self.spans = spans
        self.thread = threading.get_ident()
        # It is held until the turn is over. Unlike Python code, `with` releases it wherever Ctrl-C strikes.
        self.lock = threading.Lock()

    def conflicts_with(self, other: "_Turn") -> bool:
        return any(
            max(start, other_start) < min(end, other_end) and (writes or other_writes)
            for start, end, writes in self.spans
            for other_start, other_end, other_writes in other.spans
        )


_queue: list[_Turn] = []


def _forget_other_threads() -> None:
    _queue[:] = [turn for turn in _queue if turn.thread == threading.get_ident()]


os.register_at_fork(after_in_child=_forget_other_threads)


def in_turn(spans: Sequence[Span], work: Callable[[], _Result]) -> _Result:
    """Does the work once all that came earlier, and conflicts with it, is done."""
    turn = _Turn(spans)
    with turn.lock:
        _queue.append(turn)
        try:
            for earlier in _queue.copy():
                if earlier is turn:
                    break
                if earlier.lock.locked() and turn.conflicts_with(earlier):
                    if earlier.thread == turn.thread:
                        raise RuntimeError("a signal handler cannot use the memory of the launch that it interrupted")
                    with earlier.lock:
                        pass
            return work()
        finally:
            _queue.remove(turn)
