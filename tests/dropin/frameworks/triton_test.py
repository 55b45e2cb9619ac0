"""Has Triton's own runtime compile and launch kernels, without PyTorch, and checks them against NumPy."""

import ctypes
import sys
import unittest

try:
    import numpy as np
    import triton
    import triton.language as tl
    from triton.tools.tensor_descriptor import TensorDescriptor
except ModuleNotFoundError as error:
    print(f"skipped: {error}")
    sys.exit(77)

DRIVER = ctypes.CDLL("libcuda.so.1")
ATTACH_GLOBAL = 1
random = np.random.default_rng(1)


class Managed:
    """A copy of an array in managed memory, with as much of a tensor's interface as Triton uses."""

    def __init__(self, values: np.ndarray) -> None:
        self.address = ctypes.c_void_p()
        assert DRIVER.cuMemAllocManaged(ctypes.byref(self.address), ctypes.c_size_t(values.nbytes), ATTACH_GLOBAL) == 0
        memory = memoryview((ctypes.c_char * values.nbytes).from_address(self.data_ptr()))
        self.values = np.frombuffer(memory, values.dtype).reshape(values.shape)
        self.values[:] = values
        self.dtype = getattr(tl, values.dtype.name)

    def data_ptr(self) -> int:
        return self.address.value or 0

    def read(self) -> np.ndarray:
        assert DRIVER.cuCtxSynchronize() == 0
        return self.values


@triton.jit
def softmax(rows: tl.tensor, width: tl.tensor, PADDED: tl.constexpr) -> None:
    columns = tl.arange(0, PADDED)
    row = rows + tl.program_id(0) * width + columns
    x = tl.load(row, columns < width, -float("inf"))
    odds = tl.exp(x - tl.max(x))
    tl.store(row, odds / tl.sum(odds), columns < width)


@triton.jit
def multiply(a: tl.tensor, b: tl.tensor, product: tl.tensor, size: tl.tensor, TILE: tl.constexpr) -> None:
    steps = tl.arange(0, TILE)
    rows = (tl.program_id(0) * TILE + steps)[:, None]
    columns = (tl.program_id(1) * TILE + steps)[None, :]
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, size, TILE):
        from_a = tl.load(a + rows * size + start + steps[None, :])
        from_b = tl.load(b + (start + steps[:, None]) * size + columns)
        total = tl.dot(from_a, from_b, total)
    tl.store(product + rows * size + columns, total)


@triton.jit
def multiply_described(a: tl.tensor, b: tl.tensor, product: tl.tensor, size: tl.tensor, TILE: tl.constexpr) -> None:
    row, column = tl.program_id(0) * TILE, tl.program_id(1) * TILE
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, size, TILE):
        total = tl.dot(a.load([row, start]), b.load([start, column]), total)
    product.store([row, column], total)


class Triton(unittest.TestCase):
    SIZE, TILE = 256, 64
    GRID = (SIZE // TILE, SIZE // TILE)

    def setUp(self) -> None:
        triton.runtime.driver.active.set_current_device(0)
        # Small integers, whose products and sums are exact.
        a, b = random.integers(-9, 9, (2, self.SIZE, self.SIZE))
        self.product = a @ b
        self.matrices = [
            Managed(each) for each in (a.astype(np.float16), b.astype(np.float16), np.zeros(a.shape, np.float32))
        ]

    def test_softmax(self) -> None:
        x = random.normal(size=(20, 300)).astype(np.float32)
        rows = Managed(x)
        softmax[(len(x),)](rows, x.shape[1], PADDED=512)
        np.testing.assert_allclose(rows.read(), np.exp(x) / np.exp(x).sum(axis=1, keepdims=True), rtol=1e-5)

    def test_dot_with_wgmma(self) -> None:
        kernel = multiply[self.GRID](*self.matrices, self.SIZE, self.TILE)
        self.assertIn("wgmma.mma_async", kernel.asm["ptx"])
        np.testing.assert_array_equal(self.matrices[2].read(), self.product)

    def test_dot_with_tensor_maps(self) -> None:
        described = [TensorDescriptor(each, [self.SIZE] * 2, [self.SIZE, 1], [self.TILE] * 2) for each in self.matrices]
        kernel = multiply_described[self.GRID](*described, self.SIZE, self.TILE)
        self.assertIn("cp.async.bulk.tensor", kernel.asm["ptx"])
        np.testing.assert_array_equal(self.matrices[2].read(), self.product)


unittest.main()
