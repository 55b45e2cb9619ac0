"""Our libcuda.so.1, and the private calls that dropin/extensions.h describes."""

import ctypes
import functools
import threading
from collections.abc import Callable
from ctypes import c_bool, c_size_t, c_uint64, c_void_p
from typing import Any

library = ctypes.CDLL("libcuda.so.1")
CUDA_RELEASES = ("12", "13")
MAX_RELEASES = 64
HostFunction = ctypes.CFUNCTYPE(None, c_uint64)


class Exchange(ctypes.Structure):
    _fields_ = [
        *((name, c_uint64) for name in ("offered", "offered_size", "taker", "located", "whole_size", "is_capturing")),
        ("release_count", c_uint64),
        ("releases", c_uint64 * MAX_RELEASES),
    ]


class Count(ctypes.Structure):
    _fields_ = [(name, c_uint64) for name in ("current", "peak", "allocated", "freed")]


class TensorUsage(ctypes.Structure):
    _fields_ = [("bytes", Count), ("tensors", Count)]


def _declare(name: str, *parameters: Any, result: Any = ctypes.c_int) -> Callable[..., Any]:
    function = library[name]
    function.argtypes, function.restype = parameters, result
    return function


begin_operator = _declare("ptxrunBeginOperator", c_void_p)
capture_operator = _declare("ptxrunCaptureOperator", c_void_p, HostFunction, c_uint64)
collect_releases = _declare("ptxrunCollectReleases")
device_count = _declare("ptxrunDeviceCount")
get_unwritten = _declare("ptxrunGetUnwritten", c_uint64, c_size_t, c_void_p, ctypes.POINTER(c_bool))
locate = _declare("ptxrunLocate", c_uint64, c_size_t)
report_unwritten = _declare("ptxrunReportUnwritten", ctypes.c_char_p, c_uint64)
set_unwritten = _declare("ptxrunSetUnwritten", c_uint64, c_size_t, c_void_p, c_uint64)
take_findings = _declare("ptxrunTakeFindings", result=ctypes.c_char_p)
tensor_usage = _declare("ptxrunTensorUsage", ctypes.c_int, ctypes.POINTER(TensorUsage), c_bool, c_bool)
_exchange = _declare("ptxrunExchange", result=ctypes.POINTER(Exchange))


@functools.cache
def runtime(release: str) -> ctypes.CDLL:
    """Each release of CUDA has its own library, with its own state."""
    return ctypes.CDLL(f"libcudart.so.{release}")


class _Thread(threading.local):
    def __init__(self) -> None:
        self.exchange: Exchange = _exchange().contents


thread = _Thread()
