"""The functions and layouts of api/cpp/c_interface.h. ctypes releases the GIL around each call."""

import ctypes
import json
import struct
import weakref
from collections.abc import Sequence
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
_library.ptxrun_load.argtypes = (ctypes.POINTER(_Source), c_size_t, c_char_p, c_char_p)
_library.ptxrun_unload.argtypes = (c_void_p,)
_library.ptxrun_find.argtypes = (c_void_p, c_char_p, c_char_p)
_library.ptxrun_launch.argtypes = (c_void_p, c_char_p, c_char_p, c_char_p, c_void_p, py_object)
_library.ptxrun_load.restype = _library.ptxrun_find.restype = _library.ptxrun_launch.restype = c_char_p
_library.ptxrun_unload.restype = None


class Handle:
    """A module in the library, which is unloaded when nothing refers to it."""

    def __init__(self, sources: Sequence[tuple[bytes, bytes]], kernel: str, options: bytes) -> None:
        array = (_Source * len(sources))(*(_Source(name, len(name), text, len(text)) for name, text in sources))
        self.contents: Answer = json.loads(_library.ptxrun_load(array, len(sources), kernel.encode(), options))
        if "status" in self.contents:
            raise exception_for(self.contents)
        self.address: int = self.contents["module"]
        # A daemon thread may still be running a kernel when the program ends.
        weakref.finalize(self, _library.ptxrun_unload, self.address).atexit = False
        # Launches take turns by the memory that they use, and this stands for the variables and the heap.
        self.state = [(self.address, self.address + 1, True)] if self.contents["has_state"] else []

    def __reduce__(self) -> str:
        raise TypeError("a loaded module cannot be pickled or copied; pass its path or text, and load that")

    def find(self, kind: str, name: object) -> Answer:
        if not isinstance(name, str):
            raise TypeError(f"a {kind} is named by a str, not by {type(name).__name__}")
        if not name or "\0" in name:
            raise UnknownName(f"there is no {kind} {name!r}")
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
