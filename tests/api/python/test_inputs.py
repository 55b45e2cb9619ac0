"""CUDA source and binaries."""

import pickle
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import ptxrun
import pytest
from kernels import HEADER, ROOT

SOURCE = """
__device__ int bias = 1;
static __device__ __forceinline__ int negate(int a) { return -a - bias; }
inline __device__ bool is_small(float a) { return a < LIMIT; }
extern "C" __device__ float2 both(float a) { return make_float2(a, -a); }
template <int N> __global__ void add(int* x) { *x += N + bias; }
__global__ void raise_bias() { ++bias; }
"""


@pytest.fixture(params=["nvcc", "NVRTC"])
def compiler(request, monkeypatch):
    """The NVRTC is the one that pip installed beside PyTorch."""
    monkeypatch.delenv("PTXRUN_NVCC", raising=False)
    if request.param == "NVRTC":
        (library,) = {each.resolve() for path in sys.path for each in Path(path).glob("nvidia/cu13/lib/libnvrtc.so.13")}
        monkeypatch.setenv("PTXRUN_NVCC", str(library))


def test_functions_and_kernels_share_the_variables(compiler):
    module = ptxrun.load(SOURCE, nvcc_flags="-DLIMIT=2.5f")
    raise_bias = module["raise_bias"][1, 1]
    raise_bias()
    assert module.call("negate", 5) == -7
    raise_bias()
    x = np.zeros(1, np.int32)
    module["add<40>"][1, 1](x)
    assert x[0] == 43
    module.variables["bias"] = 10
    assert module.call("negate", 5) == -15
    assert module.call("is_small", 2) is True
    assert module.call("both", 3).tolist() == [3, -3]


def test_a_file_is_found_after_the_folder_changes(monkeypatch, tmp_path):
    monkeypatch.chdir(ROOT / "examples")
    module = ptxrun.load("scale.cu")
    monkeypatch.chdir(tmp_path)
    assert module.call("clamp", -7, 2) == -2
    with pytest.raises(ptxrun.Finding, match=r"scale\.cu:4"):
        module["scale"][1, 2](np.zeros(1, np.float32), 2)


def test_an_address_in_a_variable_is_not_carried_over():
    module = ptxrun.load(
        "__device__ int a; __device__ int* p; __global__ void k() { p = &a; } __device__ int f() { return *p; }"
    )
    module["k"][1, 1]()
    with pytest.raises(KeyError, match="'p' would not survive"):
        module.call("f")


def test_errors(compiler):
    with pytest.raises(ptxrun.CompileError, match='identifier "LIMIT" is undefined') as caught:
        ptxrun.load(SOURCE)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)
    with pytest.raises(ptxrun.NoCompiler, match="/absent"):
        ptxrun.load(SOURCE, nvcc="/absent")


def test_a_compiler_from_pip_is_found():
    program = "import ptxrun; print(ptxrun.load('__device__ int f() { return -3; }').call('f'))"
    environment = {"CUDA_HOME": "/absent", "PYTHONPATH": ":".join(sys.path)}
    # A wheel of nvcc would be preferred, and needs the host's compiler.
    environment["PATH"] = "/usr/bin:/bin"
    assert subprocess.check_output([sys.executable, "-c", program], env=environment, text=True) == "-3\n"


def fatbin_of(ptx):
    text = ptx.encode().ljust(len(ptx) // 8 * 8 + 8, b"\0")
    entry = struct.pack("HHIQ12xI32x", 1, 0, 64, len(text), 90) + text
    return struct.pack("IHHQ", 0xBA55ED50, 1, 16, len(entry)) + entry


def test_each_module_of_a_binary_keeps_its_own_state():
    def counting(name):
        return f"""{HEADER}.global .u32 {name}_count; .visible .func clash() {{ ret; }}
            .entry {name}_once() {{ red.global.add.u32 [{name}_count], 1; }}
            .entry {name}_twice() {{ red.global.add.u32 [{name}_count], 2; }}"""

    module = ptxrun.load(fatbin_of(counting("a")) + fatbin_of(counting("b")) + fatbin_of(HEADER + "bogus;"))
    assert list(module) == ["a_once", "a_twice", "b_once", "b_twice"]
    for name in "a_once", "a_twice", "b_twice":
        module[name][1, 1]()
    assert (module.variables["a_count"], module.variables["b_count"]) == (3, 2)
    assert "absent" not in module
