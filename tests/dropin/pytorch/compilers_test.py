"""The user's own kernels: from Triton's autotuner, torch.compile and C++ extensions."""

import json

import pytest
import torch
from torch.testing import assert_close
from torch.utils.cpp_extension import load_inline

AUTOTUNED = """
    import torch, triton, triton.language as tl

    @triton.autotune([triton.Config({"N": each}) for each in (0, 1, 2, 3)], key=[], cache_results=True)
    @triton.jit
    def count(runs, N: tl.constexpr):
        tl.static_assert(N > 0)
        tl.store(runs + N, tl.load(runs + N) + 1)

    runs = torch.zeros(4, device="cuda", dtype=torch.int32)
    count[(1,)](runs)
    print(runs.tolist())
"""


@pytest.fixture(autouse=True)
def inductor_cache(caches, monkeypatch):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(caches / "inductor"))
    return caches / "inductor"


@pytest.mark.only_on_ptxrun
@pytest.mark.parametrize(("choice", "runs"), [("first", [0, 1, 0, 0]), ("all", [0, 2, 1, 1]), ("3", [0, 0, 0, 1])])
def test_the_autotuner_runs_what_was_asked_for(python, caches, choice, runs):
    finished = python(AUTOTUNED, PTXRUN_AUTOTUNE=choice)
    assert json.loads(finished.stdout) == runs, finished.stderr
    assert list(caches.rglob("count.ptx")) and not list(caches.rglob("*.autotune.json"))


def model(x, weight):
    hidden = torch.nn.functional.gelu(x @ weight).softmax(-1)
    # This ends one graph and starts another.
    return hidden[hidden > 0.01].sum() + hidden.square().sum()


def test_compiled_code_agrees_with_eager_code():
    leaves = [torch.randn(*shape, device="cuda", requires_grad=True) for shape in ((8, 32), (32, 64))]
    compiled, eager = torch.compile(model)(*leaves), model(*leaves)
    assert_close(
        [compiled, *torch.autograd.grad(compiled, leaves)],
        [eager, *torch.autograd.grad(eager, leaves)],
        atol=1e-4,
        rtol=1e-4,
    )


@pytest.mark.only_on_ptxrun
def test_inductors_choices_stay_out_of_the_users_cache(inductor_cache):
    x = torch.randn(4096, device="cuda")
    assert_close(torch.compile(lambda x: x.sin() + 1)(x).cpu(), x.cpu().sin() + 1)
    assert [each.name for each in inductor_cache.iterdir()] == ["ptxrun-first"]
    assert list(inductor_cache.rglob("*.best_config"))


def test_compiled_code_in_cuda_graphs():
    def step(x):
        return (x.cos() @ x).relu()

    compiled = torch.compile(step, mode="reduce-overhead")
    for _ in range(4):
        x = torch.randn(16, 16)
        assert_close(compiled(x.cuda()).cpu(), step(x))
    assert torch._inductor.cudagraph_trees.get_manager(0).path_state.name == "EXECUTION"


def test_an_extension_mixes_its_kernel_with_operators(tmp_path):
    load_inline(
        "ptxrun_test_extension",
        cpp_sources=[],
        cuda_sources="""
            #include <ATen/core/Tensor.h>
            #include <ATen/ops/zeros_like.h>
            #include <c10/cuda/CUDAStream.h>
            #include <torch/library.h>
            __global__ void reverse(const float* x, float* y) { y[blockDim.x - 1 - threadIdx.x] = x[threadIdx.x]; }
            at::Tensor reversed_exp(at::Tensor x) {
              const at::Tensor e = x.exp(), y = at::zeros_like(x);
              reverse<<<1, x.numel(), 0, c10::cuda::getCurrentCUDAStream()>>>(e.data_ptr<float>(), y.data_ptr<float>());
              return y.add(1);
            }
            TORCH_LIBRARY(ptxrun_test, library) { library.def("reversed_exp", reversed_exp); }
        """,
        is_python_module=False,
        no_implicit_headers=True,
        build_directory=str(tmp_path),
    )
    x = torch.randn(50)
    assert_close(torch.ops.ptxrun_test.reversed_exp(x.cuda()).cpu(), x.exp().flip(0) + 1)


BACKWARD = """
    import torch, kernels

    class Overrun(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            return x.clone()

        @staticmethod
        def backward(context, gradient):
            kernels.scale[(64,)](gradient, gradient, 8192, 2.0, 128)
            return gradient

    Overrun.apply(torch.ones(4, device="cuda", requires_grad=True)).backward(torch.ones(4, device="cuda"))
"""

COMPILED = """
    import torch

    take = torch.compile(lambda x, index: x[index] + 1)
    take(torch.ones(4, device="cuda"), torch.tensor([1, 9], device="cuda")).cpu()
"""


@pytest.mark.only_on_ptxrun
def test_a_fault_names_the_users_launch(python):
    assert "launched at script.py:11, in backward\n" in python(BACKWARD).stderr
    errors = python(COMPILED).stderr
    assert "launched at script.py:4, in <lambda>\n" in errors
    assert "instruction:" not in errors
