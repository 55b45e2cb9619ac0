"""The functions and layouts of api/cpp/c_interface.h. ctypes releases the GIL around each call."""

import ctypes
import json
import struct
import weakref
from collections.abc import Callable, Sequence
from ctypes import c_bool, c_char_p, c_size_t, c_void_p, py_object
from pathlib import Path

from ._errors import Answer, UnknownName, exception_for

OPTIONS = struct.Struct("dQQI????")
HOST_ARRAY = struct.Struct("PQIIB0Q")
SHAPE = struct.Struct("11I")
_REQUEST = struct.Struct(f"PQQ{SHAPE.size}sI")


class _Source(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("name_size", c_size_t), ("text", c_char_p), ("text_size", c_size_t))


class Progress(ctypes.Structure):
    _fields_ = (("printed", c_void_p), ("printed_size", c_size_t), ("goes_on", c_bool))


Listener = ctypes.CFUNCTYPE(None, py_object, ctypes.POINTER(Progress))

_library = ctypes.CDLL(str(Path(__file__).parent / "lib/libptxrun.so.1"))
_library.ptxrun_load.argtypes = (ctypes.POINTER(_Source), c_size_t, ctypes.POINTER(c_char_p), c_char_p, c_void_p)
_library.ptxrun_list.argtypes = (ctypes.POINTER(_Source), c_size_t, ctypes.POINTER(c_char_p))
_library.ptxrun_unload.argtypes = (c_void_p,)
_library.ptxrun_find.argtypes = (c_void_p, c_char_p, c_char_p)
_library.ptxrun_launch.argtypes = (c_void_p, c_char_p, c_char_p, c_char_p, c_void_p, py_object)
_library.ptxrun_load.restype = _library.ptxrun_find.restype = _library.ptxrun_launch.restype = c_char_p
_library.ptxrun_list.restype = c_char_p
_library.ptxrun_unload.restype = None


Sources = Sequence[tuple[bytes, bytes | None]]
"""Each has a name, and its content unless the name is a file's."""


def _ask(function: Callable[..., bytes], sources: Sources, words: Sequence[bytes], *rest: object) -> Answer:
    array = (_Source * len(sources))(*(_Source(name, len(name), text, len(text or b"")) for name, text in sources))
    answer: Answer = json.loads(function(array, len(sources), (c_char_p * (len(words) + 1))(*words), *rest))
    if "status" in answer:
        raise exception_for(answer)
    return answer


def load(sources: Sources, words: Sequence[bytes], options: bytes, earlier: "Handle | None" = None) -> Answer:
    """If the answer has a module, a Handle must take it."""
    return _ask(_library.ptxrun_load, sources, words, options, earlier and earlier.address)


def list_symbols(sources: Sources, words: Sequence[bytes]) -> Answer:
    return _ask(_library.ptxrun_list, sources, words)


class Handle:
    """A module in the library, which is unloaded when nothing refers to it."""

    def __init__(self, contents: Answer) -> None:
        self.contents = contents
        self.address: int = contents["module"]
        # A daemon thread may still be running a kernel when the program ends.
        weakref.finalize(self, _library.ptxrun_unload, self.address).atexit = False
        # Launches take turns by the memory that they use, and this stands for the variables and the heap.
        self.state = [(self.address, self.address + 1, True)] if contents["has_state"] else []
        self.successor: Handle | None = None
        """A later compilation of the same source, which has taken over the variables."""

    def latest(self) -> "Handle":
        handle = self
        while handle.successor is not None:
            handle = handle.successor
        return handle

    def __reduce__(self) -> str:
        raise TypeError("a loaded module cannot be pickled or copied; pass its path or text, and load that")

    def find(self, kind: str, name: str) -> Answer:
        answer: Answer = json.loads(_library.ptxrun_find(self.address, kind.encode(), name.encode()))
        if "status" in answer:
            raise UnknownName(answer["error"])
        return answer

    def launch(
        self,
        routine: int,
        shape: bytes,
        values: bytes,
        arrays: bytes,
        has_threads: bool,
        listener: object,
        context: object,
    ) -> Answer:
        request = _REQUEST.pack(routine, len(values), len(arrays) // HOST_ARRAY.size, shape, has_threads)
        answer = _library.ptxrun_launch(self.address, request, values, arrays, listener, context)
        return {} if answer is None else json.loads(answer)
