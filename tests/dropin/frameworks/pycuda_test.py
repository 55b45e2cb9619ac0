"""Runs kernels that PyCUDA compiles, and checks them against NumPy."""

import sys
import unittest

try:
    import numpy as np
    import pycuda.autoinit  # noqa: F401
    from pycuda import driver, gpuarray
    from pycuda.compiler import SourceModule
    from pycuda.elementwise import ElementwiseKernel
    from pycuda.reduction import ReductionKernel
    from pycuda.scan import InclusiveScanKernel
except ModuleNotFoundError as error:
    print(f"skipped: {error}")
    sys.exit(77)

TRANSPOSE = """
__global__ void transpose(const float* in, float* out) {
  __shared__ float tile[16][17];
  const int x = threadIdx.x, y = threadIdx.y;
  tile[y][x] = in[(blockIdx.y * 16 + y) * gridDim.x * 16 + blockIdx.x * 16 + x];
  __syncthreads();
  out[(blockIdx.x * 16 + y) * gridDim.y * 16 + blockIdx.y * 16 + x] = tile[x][y];
}
"""
random = np.random.default_rng(1)


class PyCuda(unittest.TestCase):
    def test_source_module(self) -> None:
        matrix, transposed = random.random((32, 48), np.float32), np.empty((48, 32), np.float32)
        transpose = SourceModule(TRANSPOSE).get_function("transpose")
        transpose(driver.In(matrix), driver.Out(transposed), block=(16, 16, 1), grid=(3, 2))
        np.testing.assert_array_equal(transposed, matrix.T)

    def test_gpuarray(self) -> None:
        a, b = random.random((2, 5000), np.float32)
        np.testing.assert_array_equal((gpuarray.to_gpu(a) / gpuarray.to_gpu(b)).get(), a / b)

    def test_elementwise_kernel(self) -> None:
        x = random.random(5000)
        wave = ElementwiseKernel("double rate, double* x", "x[i] = exp(-x[i]) * cos(rate * x[i])")
        on_device = gpuarray.to_gpu(x)
        wave(7.0, on_device)
        np.testing.assert_allclose(on_device.get(), np.exp(-x) * np.cos(7 * x), rtol=1e-14)

    def test_reduction_kernel(self) -> None:
        a, b = random.integers(-99, 99, (2, 20_000), np.int32)
        distance = ReductionKernel(np.int32, "0", "a + b", "abs(x[i] - y[i])", "const int* x, const int* y")
        self.assertEqual(distance(gpuarray.to_gpu(a), gpuarray.to_gpu(b)).get(), np.abs(a - b).sum())

    def test_scan_kernel(self) -> None:
        values = random.integers(99, size=5000, dtype=np.int32)
        sums = InclusiveScanKernel(np.int32, "a + b")(gpuarray.to_gpu(values))
        np.testing.assert_array_equal(sums.get(), np.cumsum(values))


unittest.main()
