import pickle
import re

import numpy as np
import ptxrun
import pytest
from kernels import COPY, ENDLESS, HEADER, ROOT, SAXPY, echo
from numpy.testing import assert_array_equal

TEXT = SAXPY.read_text()


@pytest.mark.parametrize(
    "source",
    [SAXPY, str(SAXPY), [SAXPY], TEXT, TEXT.encode() + b"\0", "\ufeff" + TEXT.replace("\n", "\r\n")],
    ids=["path", "str", "list", "text", "bytes as NVRTC gives them", "BOM and CRLF"],
)
def test_sources(source):
    x, y = np.arange(70, dtype=np.float32), np.ones(70, np.float32)
    ptxrun.load(source)["saxpy"][3, 32](2, x, y, len(x))
    assert_array_equal(y, 2 * x + 1)


def test_files_are_linked(tmp_path):
    library = tmp_path / "twice {2}.ptx"
    library.write_text(HEADER + ".visible .func (.reg .u32 d) twice(.reg .u32 a) { add.u32 d, a, a; }")
    user = (
        HEADER
        + """.extern .func (.reg .u32 d) twice(.reg .u32 a);
      .func (.reg .u32 d) fourfold(.reg .u32 a) { call (d), twice, (a); call (d), twice, (d); }"""
    )
    assert ptxrun.load(user, str(library)).call("fourfold", 5) == 20
    with pytest.raises(ptxrun.InvalidPtx, match="twice"):
        ptxrun.load(user)


def test_a_listing_needs_the_kernel_that_is_meant():
    banner = "\nFatbin ptx code:\n================\narch = sm_90\ncode version = [8,3]\n\n"
    listing = banner + HEADER + COPY + banner + HEADER + ENDLESS
    assert list(ptxrun.load(listing, kernel="copy")) == ["copy"]
    with pytest.raises(ValueError, match="copy, endless"):
        ptxrun.load(listing)


def test_invalid_ptx():
    with pytest.raises(ptxrun.InvalidPtx, match="'lop3' has no '.b64' form") as caught:
        ptxrun.load(ROOT / "examples/mistakes.ptx")
    copied = pickle.loads(pickle.dumps(caught.value))
    assert [(each.line, each.column) for each in copied.diagnostics] == [(7, 8), (8, 3)]
    assert str(copied) == str(caught.value)


@pytest.mark.parametrize(
    ("source", "keywords", "error", "message"),
    [
        ("absent.ptx", {}, FileNotFoundError, "absent.ptx"),
        ([], {}, ValueError, "no PTX"),
        (3, {}, TypeError, "path or PTX text"),
        (SAXPY, {"gpu": "v100"}, ValueError, "'v100'.*h100"),
        (SAXPY, {"gpu": "a100"}, ValueError, "is for sm_90, which a100"),
        (SAXPY, {"async_": "never"}, ValueError, "'early' or 'late'"),
        (SAXPY, {"timeout": 0}, ValueError, "timeout"),
        (SAXPY, {"max_steps": 0}, ValueError, "max_steps"),
        (SAXPY, {"cores": -1}, ValueError, "cores"),
        (SAXPY, {"schedule": 1.5}, TypeError, "schedule"),
        (SAXPY, {"leaks": True}, ValueError, "sanitize"),
    ],
)
def test_bad_input(source, keywords, error, message):
    with pytest.raises(error, match=message):
        ptxrun.load(source, **keywords)


def test_the_gpu_is_chosen_or_follows_the_code(monkeypatch):
    def multiprocessors(header="", **keywords):
        return ptxrun.load(header + ".func (.reg .u32 n) count() { mov.u32 n, %nsmid; }", **keywords).call("count")

    assert (multiprocessors(), multiprocessors(gpu="a100"), multiprocessors(gpu="sm_120")) == (132, 108, 170)
    with pytest.warns(RuntimeWarning, match="so it runs on b200"):
        assert multiprocessors(".version 8.7 .target sm_100a .address_size 64\n") == 148
    monkeypatch.setenv("PTXRUN_GPU", "t4")
    assert (multiprocessors(), multiprocessors(gpu="l40s")) == (40, 142)


def test_the_compiler_is_chosen_and_its_departures_are_told_once(monkeypatch):
    text = ".func (.reg .u32 d) merge(.reg .u32 a) { vadd.u32.u32.u32 d.h1, a, a, 0; }"
    assert ptxrun.load(text).call("merge", 0x10002) == 0x40000
    monkeypatch.setenv("PTXRUN_COMPILER", "13.0")
    module = ptxrun.load(text)
    with pytest.warns(RuntimeWarning, match="compiler 13.0 contradicts the manual") as said:
        assert [module.call("merge", 0x10002) for _ in range(2)] == [0x20000] * 2
    assert len(said) == 1
    assert ptxrun.load(text, compiler="13.5").call("merge", 0x10002) == 0x40000
    with pytest.warns(RuntimeWarning, match="element 1 of rows starts as"):
        ptxrun.load(HEADER + ".global .u32 rows[2][2] = {{1}, {2, 3}};")
    with pytest.raises(ValueError, match="'gcc' is not a release"):
        ptxrun.load(text, compiler="gcc")


def test_listing_and_names():
    body = "(.param .u64 p, .param .u32 n) { ret; }\n"
    module = ptxrun.load(f"{HEADER}.entry _ZN2ns4fillILi4EEEvPfi{body}.entry _ZN2ns4fillILi8EEEvPfi{body}", gpu="H100")
    assert list(module) == list(module.kernels) == ["_ZN2ns4fillILi4EEEvPfi", "_ZN2ns4fillILi8EEEvPfi"]
    kernel = module["ns::fill<8>"]
    assert (kernel.name, kernel.source_name) == ("_ZN2ns4fillILi8EEEvPfi", "void ns::fill<8>(float*, int)")
    assert [(each.name, each.type, each.size, each.holds) for each in kernel.parameters] == [
        ("p", "u64", 8, "u64"),
        ("n", "u32", 4, "s32"),
    ]
    assert "fill<4>" in module
    assert "empty" not in module
    with pytest.raises(KeyError, match="names 2 kernels"):
        module["fill"]
    with pytest.raises(KeyError, match="no kernel 'fil'; the kernels are"):
        module["fil"]
    with pytest.raises(TypeError, match="cannot be pickled"):
        pickle.dumps(module)


def test_a_name_needs_no_abi_tags():
    assert ptxrun.load(f"{HEADER}.entry _ZN4main3addB2v1Ei() {{ ret; }}")["add"].name == "_ZN4main3addB2v1Ei"


SHAPES = ptxrun.load(
    HEADER
    + ".entry shapes(.param .u64 out) { .reg .b64 a; .reg .b32 v; ld.param.u64 a, [out];"
    + "".join(
        f"mov.u32 v, %{name}; st.global.u32 [a+{4 * i}], v;"
        for i, name in enumerate(
            ["nctaid.x", "nctaid.y", "nctaid.z", "ntid.x", "ntid.y", "ntid.z", "dynamic_smem_size", "cluster_nctarank"]
        )
    )
    + "}"
)["shapes"]


@pytest.mark.parametrize(
    ("launcher", "expected"),
    [
        (SHAPES[2, np.int64(3)], [2, 1, 1, 3, 1, 1, 0, 1]),
        (SHAPES[(2, 3), [4, 5, 6]], [2, 3, 1, 4, 5, 6, 0, 1]),
        (SHAPES[1, 1, None], [1, 1, 1, 1, 1, 1, 0, 1]),
        (SHAPES[1, 1, 0, 512], [1, 1, 1, 1, 1, 1, 512, 1]),
        (SHAPES.configure((4, 2), 1, cluster=(2, 2), shared=16), [4, 2, 1, 1, 1, 1, 16, 4]),
    ],
)
def test_configurations(launcher, expected):
    out = np.zeros(8, np.uint32)
    launcher(out)
    assert_array_equal(out, expected)


@pytest.mark.parametrize(
    ("configuration", "error", "message"),
    [
        (4, TypeError, "grid, block"),
        ((0, 1), ValueError, "the grid"),
        ((2**32 + 1, 1), ValueError, "the grid"),
        ((1.0, 1), TypeError, "the grid must be an integer"),
        ((1, (1, 1, 1, 1)), ValueError, "1 to 3 dimensions"),
        ((1, 1025), ValueError, "1024 threads"),
        ((1, 1, 256), ValueError, "third value is a stream"),
        ((1, 1, 0, 1 << 20), ValueError, "shared memory"),
    ],
)
def test_bad_configurations(configuration, error, message):
    with pytest.raises(error, match=message):
        SHAPES[configuration](np.zeros(8, np.uint32))


def test_a_missing_configuration():
    with pytest.raises(TypeError, match="needs a grid and a block"):
        SHAPES(np.zeros(8, np.uint32))


def test_a_cooperative_grid_must_fit():
    with pytest.raises(ValueError, match="cooperative"):
        SHAPES.configure(10**5, 32, cooperative=True)(np.zeros(8, np.uint32))


def test_contraction():
    text = ".func (.reg .f32 d) f(.reg .f32 a, .reg .f32 c) { .reg .f32 p; mul.f32 p, a, a; add.f32 d, p, c; }"
    a = np.float32(1 + 2**-12)
    assert ptxrun.load(text).call("f", a, -1) == float(a) ** 2 - 1
    assert ptxrun.load(text, contraction=False).call("f", a, -1) == a * a - np.float32(1) != float(a) ** 2 - 1


@pytest.mark.parametrize(
    ("file", "block", "keywords"), [("missing_wait", 1, {"async_": "late"}), ("missing_barrier", 4, {"schedule": 1})]
)
def test_other_schedules_show_a_bug(file, block, keywords):
    def result(**keywords):
        words = np.arange(4, dtype=np.uint32)
        (kernel,) = ptxrun.load(ROOT / f"examples/{file}.ptx", **keywords).kernels.values()
        kernel[1, block](words)
        return words.tolist()

    assert result() == [3, 2, 1, 0] != result(**keywords)


def test_a_kernel_outlives_its_module():
    launcher = ptxrun.load(echo(".u8 value", 1))["echo"][1, 1]
    out = bytearray(1)
    launcher(out, 7)
    assert out == b"\7"


def test_the_typed_example():
    import typed_usage

    assert typed_usage.main() == ([0, 2, 4, 6], 3, 25)


def test_the_manual(monkeypatch):
    monkeypatch.chdir(ROOT)
    blocks = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/reference/python.md").read_text(encoding="utf-8"), re.DOTALL
    )
    assert blocks
    exec("".join(blocks), {})
