"""Compiles kernels with NVRTC, runs them through cuda-bindings' Driver API, and checks them against NumPy."""

import ctypes
import sys
import unittest
from typing import Any

try:
    import numpy as np
    from cuda.bindings import driver, nvjitlink, nvrtc
except ModuleNotFoundError as error:
    print(f"skipped: {error}")
    sys.exit(77)

SOURCE = b"""
extern "C" {
__device__ int launches;
__constant__ int taps[3];

__global__ void filter(const int* in, int* out, int size) {
  extern __shared__ int window[];
  for (int i = threadIdx.x; i < blockDim.x + 2; i += blockDim.x)
    window[i] = in[(blockIdx.x * blockDim.x + i) % size];
  __syncthreads();
  int total = 0;
  for (int i = 0; i < 3; ++i) total += taps[i] * window[threadIdx.x + i];
  out[blockIdx.x * blockDim.x + threadIdx.x] = total;
  if (blockIdx.x + threadIdx.x == 0) ++launches;
}

__global__ void sum(const int* in, int* out, int size) {
  int total = in[blockIdx.x * blockDim.x + threadIdx.x];
  for (int lanes = 16; lanes > 0; lanes /= 2) total += __shfl_down_sync(~0u, total, lanes);
  if (threadIdx.x % 32 == 0) atomicAdd(out, total);
}
}
"""
# As numba does it, by calling the device runtime.
REVERSE = b"""
extern "C" {
__device__ unsigned long long cudaCGGetIntrinsicHandle(cudaCGScope);
__device__ cudaError_t cudaCGSynchronize(unsigned long long, unsigned);

__global__ void reverse(int* values, int* out, int size) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  for (int round = 0; round < 3; ++round) {
    out[i] = values[size - 1 - i] + 1;
    cudaCGSynchronize(cudaCGGetIntrinsicHandle(cudaCGScopeGrid), 0);
    values[i] = out[i];
    cudaCGSynchronize(cudaCGGetIntrinsicHandle(cudaCGScopeGrid), 0);
  }
}
}
"""
BLOCKS, THREADS = 8, 128
VALUES = np.random.default_rng(1).integers(-99, 99, BLOCKS * THREADS, np.int32)
SHARED_BYTES = (THREADS + 2) * VALUES.itemsize
TAPS = np.array([2, -3, 5], np.int32)


def ok(answer: tuple[Any, ...]) -> Any:
    """The first result of a call that must succeed."""
    status, *results = answer
    assert status == 0, status
    return results[0] if results else None


def compile_to(kind: str, *options: bytes, source: bytes = SOURCE) -> bytes:
    program = ok(nvrtc.nvrtcCreateProgram(source, b"kernels.cu", 0, [], []))
    ok(nvrtc.nvrtcCompileProgram(program, 1 + len(options), [b"-arch=sm_90", *options]))
    image = bytes(ok(getattr(nvrtc, f"nvrtcGet{kind}Size")(program)))
    ok(getattr(nvrtc, f"nvrtcGet{kind}")(program, image))
    return image


def link(inputs: list[bytes]) -> bytes:
    linker = nvjitlink.create(1, ["-arch=sm_90"])
    for each in inputs:
        nvjitlink.add_data(linker, nvjitlink.InputType.ANY, each, len(each), "input")
    nvjitlink.complete(linker)
    cubin = bytearray(nvjitlink.get_linked_cubin_size(linker))
    nvjitlink.get_linked_cubin(linker, cubin)
    return bytes(cubin)


def filtered(values: np.ndarray) -> np.ndarray:
    return np.asarray(sum(tap * np.roll(values, -i) for i, tap in enumerate(TAPS)))


class CudaBindings(unittest.TestCase):
    def setUp(self) -> None:
        ok(driver.cuInit(0))
        self.context = ok(driver.cuCtxCreate(None, 0, ok(driver.cuDeviceGet(0))))
        self.addCleanup(driver.cuCtxDestroy, self.context)
        self.stream = ok(driver.cuStreamCreate(driver.CUstream_flags.CU_STREAM_NON_BLOCKING))
        self.module = ok(driver.cuModuleLoadData(compile_to("PTX")))
        self.filter, self.sum = (ok(driver.cuModuleGetFunction(self.module, name)) for name in (b"filter", b"sum"))
        self.values, self.out = (ok(driver.cuMemAlloc(VALUES.nbytes)) for _ in range(2))
        self.write(ok(driver.cuModuleGetGlobal(self.module, b"taps")), TAPS)
        self.write(self.values, VALUES)
        self.write(self.out, np.zeros_like(VALUES))

    def launch(self, kernel: object, source: object, target: object, stream: object = None) -> None:
        arguments = (source, target, VALUES.size), (None, None, ctypes.c_int)
        ok(
            driver.cuLaunchKernel(
                kernel, BLOCKS, 1, 1, THREADS, 1, 1, SHARED_BYTES, stream or self.stream, arguments, 0
            )
        )

    def write(self, address: object, values: np.ndarray) -> None:
        ok(driver.cuMemcpyHtoDAsync(address, values, values.nbytes, self.stream))
        ok(driver.cuStreamSynchronize(self.stream))

    def read(self, address: object, size: int = VALUES.size) -> np.ndarray:
        values = np.empty(size, np.int32)
        ok(driver.cuMemcpyDtoHAsync(values, address, values.nbytes, self.stream))
        ok(driver.cuStreamSynchronize(self.stream))
        return values

    def test_module_and_its_variables(self) -> None:
        self.launch(self.filter, self.values, self.out)
        np.testing.assert_array_equal(self.read(self.out), filtered(VALUES))
        self.assertEqual(self.read(ok(driver.cuModuleGetGlobal(self.module, b"launches")), 1), 1)

    def test_library_from_a_cubin(self) -> None:
        library = ok(driver.cuLibraryLoadData(compile_to("CUBIN"), [], [], 0, [], [], 0))
        self.launch(ok(driver.cuLibraryGetKernel(library, b"sum")), self.values, self.out)
        self.assertEqual(self.read(self.out, 1), VALUES.sum())

    def test_cubin_of_a_later_toolkit(self) -> None:
        cubin = compile_to("CUBIN", b"-lineinfo")
        self.assertIn(b".version 9.0", cubin)
        module = ok(driver.cuModuleLoadData(cubin.replace(b".version 9.0", b".version 9.9")))
        self.launch(ok(driver.cuModuleGetFunction(module, b"sum")), self.values, self.out)
        self.assertEqual(self.read(self.out, 1), VALUES.sum())

    def test_cubin_linked_from_repeated_files(self) -> None:
        weak = b".version 8.0\n.target sm_90\n.address_size 64\n.weak .func unused() {\nret;\n}\n"
        module = ok(driver.cuModuleLoadData(link([weak, weak, compile_to("PTX", b"-rdc=true")])))
        self.launch(ok(driver.cuModuleGetFunction(module, b"sum")), self.values, self.out)
        self.assertEqual(self.read(self.out, 1), VALUES.sum())

    def test_grid_synchronization(self) -> None:
        module = ok(driver.cuModuleLoadData(compile_to("PTX", b"-rdc=true", source=REVERSE)))
        reverse = ok(driver.cuModuleGetFunction(module, b"reverse"))
        arguments = (self.values, self.out, VALUES.size), (None, None, ctypes.c_int)
        ok(driver.cuLaunchCooperativeKernel(reverse, BLOCKS, 1, 1, THREADS, 1, 1, 0, self.stream, arguments))
        np.testing.assert_array_equal(self.read(self.values), VALUES[::-1] + 3)

    def test_deprecated_launch(self) -> None:
        ok(driver.cuFuncSetBlockShape(self.filter, THREADS, 1, 1))
        ok(driver.cuFuncSetSharedSize(self.filter, SHARED_BYTES))
        pointers = np.array([int(self.values), int(self.out)], np.uint64)
        ok(driver.cuParamSeti(self.filter, pointers.nbytes, VALUES.size))
        ok(driver.cuParamSetv(self.filter, 0, pointers, pointers.nbytes))
        ok(driver.cuParamSetSize(self.filter, pointers.nbytes + 4))
        ok(driver.cuLaunchGridAsync(self.filter, BLOCKS, 1, self.stream))
        np.testing.assert_array_equal(self.read(self.out), filtered(VALUES))

    def test_streams_events_and_a_pool(self) -> None:
        properties = driver.CUmemPoolProps()
        properties.allocType = driver.CUmemAllocationType.CU_MEM_ALLOCATION_TYPE_PINNED
        properties.location.type = driver.CUmemLocationType.CU_MEM_LOCATION_TYPE_DEVICE
        pool, producer = ok(driver.cuMemPoolCreate(properties)), ok(driver.cuStreamCreate(0))
        start, produced = ok(driver.cuEventCreate(0)), ok(driver.cuEventCreate(0))
        ok(driver.cuEventRecord(start, producer))
        between = ok(driver.cuMemAllocFromPoolAsync(VALUES.nbytes, pool, producer))
        self.launch(self.filter, self.values, between, producer)
        ok(driver.cuEventRecord(produced, producer))
        ok(driver.cuStreamWaitEvent(self.stream, produced, 0))
        self.launch(self.filter, between, self.out)
        ok(driver.cuMemFreeAsync(between, self.stream))
        np.testing.assert_array_equal(self.read(self.out), filtered(filtered(VALUES)))
        self.assertGreater(ok(driver.cuEventElapsedTime(start, produced)), 0)
        most_used = driver.cuMemPoolGetAttribute(pool, driver.CUmemPool_attribute.CU_MEMPOOL_ATTR_USED_MEM_HIGH)
        self.assertGreaterEqual(int(ok(most_used)), VALUES.nbytes)

    def test_captured_graph(self) -> None:
        ok(driver.cuStreamBeginCapture(self.stream, driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_GLOBAL))
        self.launch(self.filter, self.values, self.out)
        ok(driver.cuMemcpyDtoDAsync(self.values, self.out, VALUES.nbytes, self.stream))
        graph = ok(driver.cuGraphInstantiate(ok(driver.cuStreamEndCapture(self.stream)), 0))
        expected = VALUES
        for _ in range(3):
            np.testing.assert_array_equal(self.read(self.values), expected)
            ok(driver.cuGraphLaunch(graph, self.stream))
            expected = filtered(expected)

    def test_fault(self) -> None:
        self.launch(self.sum, ok(driver.cuMemAlloc(VALUES.itemsize)), self.out)
        self.assertEqual(driver.cuCtxSynchronize()[0], driver.CUresult.CUDA_ERROR_ILLEGAL_ADDRESS)


unittest.main()
