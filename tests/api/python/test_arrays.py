import array
import ctypes
import mmap
import subprocess
import sys

import ml_dtypes
import numpy as np
import ptxrun
import pytest
import torch
from numpy.testing import assert_array_equal

pytestmark = pytest.mark.filterwarnings("error")

VIEWS = {
    "whole": lambda a: a,
    "rows": lambda a: a[1:3],
    "transposed": lambda a: a.T,
    "columns": lambda a: a[:, ::2],
    "column": lambda a: a[:, 1],
    "reversed": lambda a: a[::-1, ::-2],
    "no axes": lambda a: a[2, 3, ...],
    "empty": lambda a: a[:0],
    "empty and strided": lambda a: a[::2, :0],
}


def numbers(dtype=np.float32):
    return np.arange(24).reshape(4, 6).astype(dtype)


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
@pytest.mark.parametrize("dtype", ["<f4", ">f4"])
def test_elements_come_in_c_order(saxpy, view, dtype):
    whole, expected = numbers(dtype), numbers()
    y = view(whole)
    x = np.arange(y.size, dtype=np.float32).reshape(y.shape)
    view(expected)[...] += 100 * x
    saxpy[1, 32](100, x, y, y.size)
    assert_array_equal(whole, expected)


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_bounds_are_exact(copy, view):
    inside = view(numbers())
    with pytest.raises(ptxrun.Finding, match=rf"0 bytes past the end of argument 1 \({inside.nbytes} bytes\)"):
        copy(inside, bytes(100), inside.nbytes + 1)


@pytest.mark.parametrize(
    "dtype",
    [bool, "i1", "u8", "f2", "c16", "M8[s]", "S3", "u1,f8", np.dtype("u1,f8", align=True)]
    + [ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.int4],
)
@pytest.mark.parametrize("step", [1, 2])
def test_any_dtype(copy, dtype, step):
    size = np.dtype(dtype).itemsize
    data = np.random.default_rng(0).bytes(8 * size)
    memory = bytearray(len(data))
    source, target = np.frombuffer(data, dtype)[::step], np.frombuffer(memory, dtype)[::step]
    copy(target, source, source.nbytes)
    assert memory == b"".join(data[i * size : (i + 1) * size] if i % step == 0 else bytes(size) for i in range(8))


def test_buffers(copy):
    targets = [bytearray(8), array.array("i", [0, 0]), (ctypes.c_float * 2)(), mmap.mmap(-1, 8)]
    for target in [*targets, memoryview(bytearray(16))[::2]]:
        copy(target, b"abcdefgh", 8)
        assert bytes(target) == b"abcdefgh"


def read_only(values):
    values.flags.writeable = False
    return values


@pytest.mark.parametrize(
    "target",
    [
        bytes(8),
        read_only(np.zeros(8, np.uint8)),
        read_only(np.zeros(16, np.uint8))[::2],
        np.broadcast_to(np.uint8(0), 8),
        np.broadcast_arrays(np.zeros(1, np.uint8), np.zeros(8))[0],
        torch.zeros(1, dtype=torch.uint8).expand(8),
    ],
    ids=["bytes", "flag", "strided", "broadcast_to", "broadcast_arrays", "expand"],
)
def test_read_only(copy, target):
    out = bytearray(b"........")
    with pytest.raises(ptxrun.Finding, match="read-only.*argument 1"):
        copy(target, out, 8)
    copy(out, target, 8)
    assert out == bytes(8)


def test_a_broadcast_input(saxpy):
    row, y = np.arange(6, dtype=np.float32), numbers()
    saxpy[1, 24](2, np.broadcast_to(row, y.shape), y, 24)
    assert_array_equal(y, 2 * row + numbers())


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_one_view_twice(saxpy, view):
    whole, expected = numbers(), numbers()
    view(expected)[...] *= 3
    saxpy[1, 32](2, view(whole), view(whole), view(whole).size)
    assert_array_equal(whole, expected)


@pytest.mark.parametrize("is_read_only", [False, True])
def test_overlapping_views_are_aliases(copy, is_read_only):
    data = np.frombuffer(bytearray(b"abcdefgh"), np.uint8)
    copy(data[2:7], read_only(data[:]) if is_read_only else data[:], 5)
    assert data.tobytes() == b"abababah"


def test_only_the_writable_part_of_an_overlap_can_be_written(copy):
    data = np.zeros(8, np.uint8)
    with pytest.raises(ptxrun.Finding, match="read-only"):
        copy(data[:4], read_only(data[2:]), 5)


def test_adjoining_views_keep_their_bounds(copy):
    data = np.zeros(8, np.uint8)
    with pytest.raises(ptxrun.Finding, match="past the end of argument 1"):
        copy(data[:3], data[3:], 4)


def test_an_empty_view_inside_another(copy):
    data = np.zeros(8, np.uint8)
    with pytest.raises(ptxrun.Finding, match=r"argument 2 \(0 bytes\)"):
        copy(data, data[:0], 1)


def test_interleaved_views(saxpy):
    data = np.arange(8, dtype=np.float32)
    saxpy[1, 4](10, data[::2], data[1::2], 4)
    assert data.tolist() == [0, 1, 2, 23, 4, 45, 6, 67]


@pytest.mark.parametrize("writes_the_copy", [False, True])
def test_a_copy_that_overlaps_warns_if_it_is_written(saxpy, writes_the_copy):
    data = np.arange(4, dtype=np.float32)
    x, y = (data, data[::-1]) if writes_the_copy else (data[::-1], data)
    saxpy[1, 4](0, x, y, 4)
    expected = 10 * x + y
    with pytest.warns(RuntimeWarning, match="shares memory") as caught:
        saxpy[1, 4](10, x, y, 4)
    assert_array_equal(y, expected)
    assert caught[0].filename == __file__


WIDE = ptxrun.load("""
.entry wide(.param .u64 to, .param .u64 from) { .reg .b64 d, s, v<2>;
  ld.param.u64 d, [to]; ld.param.u64 s, [from]; ld.global.v2.u64 {v0, v1}, [s];
  red.global.add.u64 [d], v0; red.global.add.u64 [d+8], v1; }
.entry gather(.param .u64 to, .param .u64 from, .param .s64 stride) { .reg .b64 d, s, t, n; .reg .b32 v;
  ld.param.u64 d, [to]; ld.param.u64 s, [from]; ld.param.s64 n, [stride]; cvt.u64.u32 t, %tid.x;
  mad.lo.s64 s, t, n, s; mad.lo.s64 d, t, 4, d; ld.global.b32 v, [s]; st.global.b32 [d], v; }
""")


@pytest.mark.parametrize("offset", [1, 4, 8, 60])
def test_unaligned_views_are_aligned_on_the_device(offset):
    total, step = (np.frombuffer(bytearray(80), np.uint64, 2, offset) for _ in range(2))
    step[:] = 1, 2
    WIDE["wide"][3000, 32](total, step)
    assert total.tolist() == [96000, 192000]


@pytest.mark.parametrize("step", [2, -3])
def test_strided_passes_memory_as_it_lies(step):
    view = numbers().ravel()[::step]
    out = np.zeros(len(view) + 1, np.float32)
    WIDE["gather"][1, len(view)](out, ptxrun.strided(view), view.strides[0])
    assert_array_equal(out[:-1], view)
    with pytest.raises(ptxrun.Finding, match="out of bounds"):
        WIDE["gather"][1, len(out)](out, ptxrun.strided(view), view.strides[0])


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float8_e4m3fn, torch.int64, torch.bool])
def test_tensors(copy, dtype):
    source = torch.arange(12.0).reshape(3, 4).to(dtype)
    target = torch.zeros(5, 3).to(dtype)
    copy(target[1:].T, source, source.nbytes)
    assert torch.equal(target.float(), torch.cat([torch.zeros(1, 3), source.float().T]))
    with pytest.raises(ptxrun.Finding, match=r"\(0 bytes\)"):
        copy(torch.empty(0, dtype=dtype), source, 1)


def test_tensors_that_need_gradients(saxpy):
    x, y = torch.arange(4.0, requires_grad=True), torch.nn.Parameter(torch.ones(4))
    saxpy[1, 4](2, x * 1, y, 4)
    assert y.tolist() == [1, 3, 5, 7]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: torch.empty(4, device="meta"), "'meta'"),
        (lambda: torch.eye(2).to_sparse(), "dense"),
        (lambda: torch.tensor([1j]).conj(), "resolve_conj"),
    ],
)
def test_bad_tensors(copy, make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        copy(bytearray(4), make(), 4)


def test_torch_is_not_imported():
    code = "import sys, ptxrun; print('torch' in sys.modules, 'ml_dtypes' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False False\n"
