import ctypes
import struct
from fractions import Fraction

import ml_dtypes
import numpy as np
import ptxrun
import pytest
import torch
from kernels import HEADER, echo

BF16 = ml_dtypes.bfloat16
SIGNALLING_NAN = np.uint32(0x7F800123).view(np.float32)


def passed(declaration, size, value, name="echo"):
    out = np.zeros(size, np.uint8)
    ptxrun.load(echo(declaration, size, name))[name][1, 1](out, value)
    return out.tobytes()


@pytest.mark.parametrize(
    ("type", "value", "expected"),
    [
        ("f32", 2, np.float32(2)),
        ("f32", 0.1, np.float32(0.1)),
        ("f32", np.float64(0.1), np.float32(0.1)),
        ("f32", np.int32(-3), np.float32(-3)),
        ("f32", BF16(1.5), np.float32(1.5)),
        ("f32", ml_dtypes.float8_e4m3fn(0.25), np.float32(0.25)),
        ("f32", float("-inf"), np.float32("-inf")),
        ("f32", SIGNALLING_NAN, SIGNALLING_NAN),
        ("f32", Fraction(1, 4), np.float32(0.25)),
        ("f32", np.array(1.5), np.float32(1.5)),
        ("f32", torch.tensor(1.5, requires_grad=True), np.float32(1.5)),
        ("f32", ctypes.c_double(1.5), np.float32(1.5)),
        ("f32", b"abcd", np.void(b"abcd")),
        ("f64", 2, np.float64(2)),
        ("f64", np.longdouble(2.5), np.float64(2.5)),
        ("f16", 0.1, np.float16(0.1)),
        ("u8", True, np.uint8(1)),
        ("u8", np.True_, np.uint8(1)),
        ("s8", -128, np.int8(-128)),
        ("u32", -5, np.int32(-5)),
        ("u32", 2**32 - 1, np.uint32(2**32 - 1)),
        ("u32", np.int64(7), np.uint32(7)),
        ("s64", np.int8(-7), np.int64(-7)),
        ("u64", 2**64 - 1, np.uint64(2**64 - 1)),
        ("u64", None, np.uint64(0)),
        ("b32", 2, np.uint32(2)),
        ("b32", 2.0, np.float32(2)),
        ("b32", np.float64(2), np.float32(2)),
        ("b64", 2.0, np.float64(2)),
        ("b16", np.float16(1.5), np.float16(1.5)),
        ("b16", BF16(1.5), BF16(1.5)),
        ("b8", ml_dtypes.float8_e5m2(-2), ml_dtypes.float8_e5m2(-2)),
    ],
)
def test_conversions(type, value, expected):
    assert passed(f".{type} value", expected.itemsize, value) == np.array(expected).tobytes()


@pytest.mark.parametrize(
    ("type", "value", "error", "message"),
    [
        ("u32", 2.5, TypeError, "expected an integer"),
        ("u32", np.float32(2), TypeError, "expected an integer"),
        ("u32", 2**32, ValueError, "outside the range"),
        ("u32", -(2**31) - 1, ValueError, "outside the range"),
        ("s32", 2**31, ValueError, "outside the range"),
        ("s32", np.uint32(2**31), ValueError, "outside the range"),
        ("u32", np.zeros(4), TypeError, "not ndarray"),
        ("u32", None, TypeError, "not NoneType"),
        ("f64", np.zeros(4), TypeError, "not ndarray"),
        ("f32", "1", TypeError, "not str"),
        ("f32", 1j, TypeError, "not complex"),
        ("f32", 1e39, ValueError, "too large"),
        ("f64", 10**400, ValueError, "too large"),
        ("f16", 70000, ValueError, "too large"),
        ("f32", b"abc", ValueError, "4 bytes, not 3"),
        ("b16", 1.5, TypeError, "format of this float"),
        ("u64", [1, 2], TypeError, "not list"),
        ("u64", 1.5, TypeError, "expected an integer"),
        ("u64", ctypes.c_void_p(64), TypeError, "host's addresses"),
        ("u64", np.array([None]), TypeError, "Python objects"),
    ],
)
def test_refusals(type, value, error, message):
    with pytest.raises(error, match=f"argument 2 of echo, for '.{type} value': .*{message}"):
        passed(f".{type} value", 1, value)


def test_a_wrong_count(saxpy):
    with pytest.raises(TypeError, match=r"takes 4 arguments, not 1: \(.f32 a, .u64 x, .u64 y, .u32 n\)"):
        saxpy[1, 1](2)


@pytest.mark.parametrize(
    ("declaration", "symbol", "value", "expected"),
    [
        (".b32 value", "_Z4echoPvf", 2, np.float32(2)),
        (".b32 value", "_Z4echoPvf", np.uint32(2), np.uint32(2)),
        (".b64 value", "_Z4echoIdEvPSt4pairIiiET_", 2, np.float64(2)),
        (".align 2 .b8 value[2]", "_Z4echoPv6__half", 0.1, np.float16(0.1)),
        (".align 2 .b8 value[2]", "_Z4echoPv13__nv_bfloat16", 0.1, BF16(0.1)),
        # This lies just above a tie, which rounding to f32 first would make of it.
        (".align 2 .b8 value[2]", "_Z4echoPv13__nv_bfloat16", 1 + 2**-8 + 2**-40, BF16(1 + 2**-7)),
        (".align 2 .b8 value[2]", "_Z4echoPv13__nv_bfloat16", -(2**-133), BF16(-(2**-133))),
    ],
)
def test_the_name_in_cpp_tells_the_type(declaration, symbol, value, expected):
    assert passed(declaration, expected.itemsize, value, symbol) == np.array(expected).tobytes()


@pytest.mark.parametrize(("symbol", "value"), [("_Z4echoPvj", -1), ("_Z4echoPvi", 2**31), ("_Z4echoPvi", 2.5)])
def test_the_name_in_cpp_tells_the_range(symbol, value):
    with pytest.raises((TypeError, ValueError), match="value"):
        passed(".b32 value", 4, value, symbol)


UNTYPED = """
.func (.param .b32 d) square(.param .b32 a) {
  .reg .b32 x, y; ld.param.b32 x, [a]; mul.f32 y, x, x; st.param.b32 [d], y;
}
.entry k(.param .b64 out, .param .b32 real, .param .b32 whole, .param .b32 far, .param .b16 brain, .param .b32 reused) {
  .reg .b64 a; .reg .b32 r<8>; .reg .b16 h<2>;
  ld.param.b64 a, [out];
  ld.param.b32 r0, [real]; mov.b32 r1, r0; add.f32 r2, r1, r1; st.global.b32 [a], r2;
  ld.param.b32 r3, [whole]; cvt.rn.f32.s32 r4, r3; st.global.b32 [a+4], r4;
  ld.param.b32 r5, [far];
  { .param .b32 p; .param .b32 q; st.param.b32 [p], r5; call (q), square, (p); ld.param.b32 r6, [q]; }
  st.global.b32 [a+8], r6;
  ld.param.b16 h0, [brain]; cvt.f32.bf16 r7, h0; st.global.b32 [a+12], r7;
  ld.param.b32 r7, [reused]; st.global.b32 [a+16], r7; ld.global.b32 r7, [a]; abs.f32 r7, r7;
}
"""


def test_the_code_tells_the_type():
    kernel = ptxrun.load(HEADER + UNTYPED)["k"]
    assert [each.holds for each in kernel.parameters] == ["i64", "f32", "i32", "f32", "bf16", None]
    out = np.zeros(5, np.float32)
    kernel[1, 1](out, 2, -3, 4, 5, 6)
    assert out.tobytes() == struct.pack("ffffi", 4, -3, 16, 5, 6)
    with pytest.raises(TypeError, match="whole.*expected an integer"):
        kernel[1, 1](out, 2, 2.5, 4, 5, 6)


class Record(ctypes.Structure):
    _fields_ = (("tag", ctypes.c_uint8), ("weight", ctypes.c_double), ("count", ctypes.c_int16))


RECORD = struct.pack("Bdh0d", 1, 2.5, -3)
RECORDS = np.frombuffer(RECORD, np.dtype([("tag", "u1"), ("weight", "f8"), ("count", "i2")], align=True))


@pytest.mark.parametrize(
    "value",
    [
        RECORD,
        RECORDS,
        RECORDS[0],
        Record(1, 2.5, -3),
        (np.uint8(1), np.float64(2.5), np.int16(-3)),
        (b"\1", (ctypes.c_double(2.5), np.int16(-3))),
    ],
)
def test_structures(value):
    assert passed(".align 8 .b8 value[24]", 24, value) == RECORD


@pytest.mark.parametrize(
    ("value", "error", "message"),
    [(RECORD[:20], ValueError, "24 bytes, not 20"), (3, TypeError, "not int"), ((1, 2.5), TypeError, "needs a type")],
)
def test_bad_structures(value, error, message):
    with pytest.raises(error, match=rf"value\[24\].*{message}"):
        passed(".align 8 .b8 value[24]", 24, value)


def test_arrays_by_value():
    assert passed(".f32 value[3]", 12, [1, 2, 3.5]) == struct.pack("3f", 1, 2, 3.5)
    assert passed(".f32 value[3]", 12, np.array([1, 2, 3.5])) == struct.pack("3f", 1, 2, 3.5)
    assert passed(".align 8 .b8 value[8]", 8, np.complex64(1 + 2j)) == struct.pack("2f", 1, 2)


def test_a_pointer_in_a_structure():
    text = """.entry last(.param .align 8 .b8 span[16]) { .reg .b64 a; .reg .b32 n;
      ld.param.u32 n, [span]; ld.param.u64 a, [span+8]; mad.wide.u32 a, n, 4, a; st.global.u32 [a+-4], n; }"""
    words = np.zeros(3, np.uint32)
    ptxrun.load(text)["last"][1, 1]((np.int32(3), words))
    assert words.tolist() == [0, 0, 3]


def test_a_pointer_to_shared_memory_is_an_offset():
    text = """.entry k(.param .u64 out, .param .u64 .ptr .shared tile) { .reg .b64 a, t; .reg .b32 v;
      ld.param.u64 a, [out]; ld.param.u64 t, [tile];
      st.shared.u32 [t], 9; ld.shared.u32 v, [t]; st.global.u32 [a], v; }"""
    kernel = ptxrun.load(text)["k"]
    out = np.zeros(1, np.uint32)
    kernel[1, 1, 0, 8](out, 4)
    assert out[0] == 9
    with pytest.raises(ValueError, match="outside the launch's 8"):
        kernel[1, 1, 0, 8](out, 8)
