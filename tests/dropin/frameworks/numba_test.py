"""Runs kernels that numba-cuda compiles, and checks them against NumPy."""

import math
import sys
import unittest

try:
    import numpy as np
    from numba import cuda
except ModuleNotFoundError as error:
    print(f"skipped: {error}")
    sys.exit(77)

TILE = 8
random = np.random.default_rng(1)


@cuda.jit
def multiply(a: np.ndarray, b: np.ndarray, product: np.ndarray) -> None:
    from_a = cuda.shared.array((TILE, TILE), np.float32)
    from_b = cuda.shared.array((TILE, TILE), np.float32)
    column, row = cuda.grid(2)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    total = np.float32(0)
    for start in range(0, a.shape[1], TILE):
        from_a[y, x] = a[row, start + x]
        from_b[y, x] = b[start + y, column]
        cuda.syncthreads()
        for i in range(TILE):
            total += from_a[y, i] * from_b[i, x]
        cuda.syncthreads()
    product[row, column] = total


@cuda.jit
def count(values: np.ndarray, counts: np.ndarray, largest: np.ndarray) -> None:
    for i in range(cuda.grid(1), values.size, cuda.gridsize(1)):
        cuda.atomic.add(counts, values[i] % counts.size, 1)
        cuda.atomic.max(largest, 0, values[i])


@cuda.jit(device=True)
def damped(x: float) -> float:
    return math.exp(-x) * math.sin(x)


@cuda.jit
def damp(values: np.ndarray) -> None:
    values[cuda.grid(1)] = damped(values[cuda.grid(1)])


@cuda.jit
def add_mirror_images(rows: np.ndarray) -> None:
    grid = cuda.cg.this_grid()
    column = cuda.grid(1)
    for row in range(1, rows.shape[0]):
        rows[row, column] += rows[row - 1, rows.shape[1] - 1 - column]
        grid.sync()


class Numba(unittest.TestCase):
    def test_shared_memory(self) -> None:
        a, b = random.integers(-9, 9, (2, 32, 32)).astype(np.float32)
        product = cuda.device_array_like(a)
        multiply[(4, 4), (TILE, TILE)](cuda.to_device(a), cuda.to_device(b), product)
        np.testing.assert_array_equal(product.copy_to_host(), a @ b)

    def test_atomics_on_managed_arrays(self) -> None:
        values = random.integers(10**6, size=3000)
        counts, largest = cuda.managed_array(13, np.int32), cuda.managed_array(1, np.int64)
        counts[:] = largest[:] = 0
        count[4, 64](cuda.to_device(values), counts, largest)
        cuda.synchronize()
        np.testing.assert_array_equal(counts, np.bincount(values % 13))
        self.assertEqual(largest[0], values.max())

    def test_device_function_on_pinned_array_in_stream(self) -> None:
        x = np.linspace(0, 3, 256)
        pinned, stream = cuda.pinned_array_like(x), cuda.stream()
        pinned[:] = x
        values = cuda.to_device(pinned, stream)
        damp[2, 128, stream](values)
        values.copy_to_host(pinned, stream)
        stream.synchronize()
        np.testing.assert_allclose(pinned, np.exp(-x) * np.sin(x), rtol=1e-14)

    def test_reduce(self) -> None:
        values = random.integers(1000, size=10_000).astype(np.float64)
        self.assertEqual(cuda.reduce(lambda a, b: a + b)(values), values.sum())

    def test_grid_synchronization(self) -> None:
        expected = random.integers(100, size=(6, 128))
        rows = cuda.to_device(expected)
        add_mirror_images[4, 32](rows)
        for row in range(1, len(expected)):
            expected[row] += expected[row - 1, ::-1]
        np.testing.assert_array_equal(rows.copy_to_host(), expected)


unittest.main()
