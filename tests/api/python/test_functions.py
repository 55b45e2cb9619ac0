import ml_dtypes
import numpy as np
import ptxrun
import pytest
from kernels import HEADER, ROOT

TEXT = """
.extern .func (.param .b64 block) malloc(.param .b64 size);
.global .u32 counter = 5;
.global .f64 _ZN2ns5scaleE = 1.5;
.const .f32 table[3] = {1.0, 2.0, 3.0};
.global .align 4 .b8 raw[8];

.func (.reg .u32 d) next() { atom.global.add.u32 d, [counter], 1; }
.entry bump() { red.global.add.u32 [counter], 10; }
.func (.reg .f32 d) look_up(.reg .u32 i) { ld.const.f32 d, table[i]; }
.func (.reg .u64 block) keep(.reg .u32 v) { call (block), malloc, (4); st.u32 [block], v; }
.func (.reg .u32 v) fetch(.reg .u64 from) { ld.u32 v, [from]; }
.func put(.reg .u64 to, .reg .u32 v) { st.u32 [to], v; }
.func (.param .b32 d) _Z3subii(.param .b32 a, .param .b32 b) {
  .reg .b32 x, y, z; ld.param.b32 x, [a]; ld.param.b32 y, [b]; sub.s32 z, x, y; st.param.b32 [d], z; }
.func (.param .b32 d) half_of(.param .b32 a) {
  .reg .b32 x, y; ld.param.b32 x, [a]; mul.f32 y, x, 0.5; st.param.b32 [d], y; }
.func (.param .align 4 .b8 d[8]) swap(.param .align 4 .b8 a[8]) {
  .reg .b32 x, y; ld.param.b32 x, [a]; ld.param.b32 y, [a+4]; st.param.b32 [d], y; st.param.b32 [d+4], x; }
.func (.reg .u32 d) second(.param .align 4 .b8 open[]) { ld.param.u32 d, [open+4]; }
"""


@pytest.fixture(params=[False, True], ids=["plain", "sanitized"])
def module(request):
    return ptxrun.load(HEADER + TEXT, sanitize=request.param)


def test_several_results():
    module = ptxrun.load(ROOT / "corpus/calls/several_results.ptx")
    assert module.call("divide", 17, 5) == divmod(17, 5)
    assert module.functions["divide"](2**32 - 1, 10) == divmod(2**32 - 1, 10)
    results = module.call("divide", -1, 1, returns=(np.int32, np.uint32))
    assert [(each.dtype, each) for each in results] == [(np.int32, -1), (np.uint32, 0)]


@pytest.mark.parametrize(
    ("signature", "body", "arguments", "expected"),
    [
        ("(.reg .pred d) f(.reg .pred a)", "not.pred d, a;", [False], True),
        ("(.reg .s16 d) f(.reg .s16 a)", "neg.s16 d, a;", [7], -7),
        ("(.reg .f16 d) f(.reg .f16 a)", "add.f16 d, a, a;", [0.75], 1.5),
        ("(.reg .b16 d) f(.reg .b16 a)", "add.bf16 d, a, a;", [ml_dtypes.bfloat16(3)], 6.0),
        ("(.reg .f64 d) f(.reg .f64 a)", "sqrt.rn.f64 d, a;", [2], 2**0.5),
        ("(.reg .b128 d) f(.reg .b128 a)", "mov.b128 d, a;", [2**100], 2**100),
        ("(.reg .b32 d) f(.reg .b32 a)", "not.b32 d, a;", [1], 2**32 - 2),
        ("(.reg .u32 d) f(.reg .v2 .u32 a)", "sub.u32 d, a.x, a.y;", [(5, 3)], 2),
        ("(.reg .u32 d) f(.reg .u32 a)", "shfl.idx.b32 d, a, 0, 31;", [9], 9),
        ("(.reg .b32 d) f(.reg .b32 a)", "{ .reg .b32 e; shr.u32 e, a, 23; } neg.f32 d, a;", [2], -2.0),
        ("(.reg .b32 d) f(.reg .b32 a)", "sqrt.rn.f32 d, a; cvt.rzi.u32.f32 d, d;", [17], 4),
        ("f()", "ret;", [], None),
    ],
)
def test_snippets(signature, body, arguments, expected):
    result = ptxrun.load(f".func {signature} {{ {body} }}").call("f", *arguments)
    assert (type(result), result) == (type(expected), expected)


def test_a_vector_result():
    module = ptxrun.load(".func (.reg .v2 .f32 d) f(.reg .f32 a) { mov.f32 d.x, a; neg.f32 d.y, a; }")
    assert module.call("f", 2).tolist() == [2, -2]


def test_results_declared_as_bits(module):
    assert module.call("half_of", 3) == 1.5
    assert module.call("sub", 3, 5) == 2**32 - 2
    assert module.call("sub", 3, 5, returns=np.int32) == -2
    with pytest.raises(ValueError, match="cannot be read as float64"):
        module.call("half_of", 3, returns=float)


def test_structures(module):
    pair = np.array((1, 2.5), "i4,f4")[()]
    assert module.call("swap", pair, returns="f4,i4").tolist() == (2.5, 1)
    assert module.call("swap", b"abcdefgh").tobytes() == b"efghabcd"
    assert module.call("second", np.uint32([4, 5])) == 5
    assert module.call("second", np.uint32([6, 7, 8])) == 7


def test_pointers_and_faults(module):
    word = np.zeros(1, np.uint32)
    assert module.call("put", word, 9) is None
    assert word[0] == 9
    with pytest.raises(ptxrun.Finding, match="null pointer") as caught:
        module.call("put", None, 9)
    assert [frame.function for frame in caught.value.fault.stack] == [caught.value.kernel] == ["put"]


def test_names(module):
    with pytest.raises(KeyError, match="no function 'bump'"):
        module.call("bump")
    with pytest.raises(TypeError, match="takes 1 argument, not 0"):
        module.call("fetch")
    assert "malloc" not in module.functions


def test_kernels_and_functions_share_variables(module):
    assert module.call("next") == 5
    module["bump"][1, 2]()
    assert module.variables["counter"] == 26
    module.variables["counter"] = 100
    assert module.call("next") == 100
    assert ptxrun.load(HEADER + TEXT).variables["counter"] == 5


def test_the_heap_lasts(module):
    blocks = [module.call("keep", each) for each in (3, 4)]
    assert [module.call("fetch", each) for each in blocks] == [3, 4]


def test_variables(module):
    variables = module.variables
    assert list(variables) == ["counter", "_ZN2ns5scaleE", "table", "raw"]
    assert (variables["ns::scale"].shape, variables["scale"]) == ((), 1.5)
    variables["scale"] = variables["scale"] * 2
    assert variables["scale"] == 3
    assert variables["table"].tolist() == [1, 2, 3]
    variables["table"] = [4, 5, 6.5]
    assert module.call("look_up", 2) == 6.5
    variables["table"] = np.arange(3, dtype=np.int32)
    assert module.call("look_up", 2) == 2
    variables["raw"] = np.float32([1, 2])
    assert variables["raw"].view(np.float32).tolist() == [1, 2]


def test_bad_values_change_no_variable(module):
    with pytest.raises(ValueError, match="read-only"):
        module.variables["table"][0] = 9
    with pytest.raises(ValueError, match=r"table\[3\].*3 numbers, not 2"):
        module.variables["table"] = [9, 9]
    with pytest.raises(TypeError, match="counter.*integer"):
        module.variables["counter"] = 2.5
    with pytest.raises(TypeError, match="address"):
        module.variables["raw"] = (np.zeros(1),)
    with pytest.raises(KeyError, match="no variable 'absent'"):
        module.variables["absent"] = 1
    assert (module.variables["table"].tolist(), module.variables["counter"]) == ([1, 2, 3], 5)
