"""PTX from compilers."""

import numpy as np
import ptxrun
import torch
from kernels import ROOT


def test_tritons_adam_agrees_with_pytorchs():
    torch.manual_seed(0)
    weights = torch.nn.Parameter(torch.randn(2, 250))
    expected = torch.nn.Parameter(weights.detach().clone())
    optimizer = torch.optim.AdamW([expected], lr=0.01)
    means, squares = torch.zeros(2, 250), torch.zeros(2, 250)
    adam = ptxrun.load(ROOT / "corpus/triton/triton_adam.ptx", sanitize=True)["adam"]
    for step in 1, 2, 3:
        expected.grad = torch.randn(2, 250)
        adam[2, 128](weights, expected.grad, means, squares, 0.01, step, 250, None, None)
        optimizer.step()
    torch.testing.assert_close(weights, expected)


def test_nvccs_printf(capsys):
    ptxrun.load(ROOT / "corpus/nvcc/runtime.ptx")["print"][1, 1](np.int32([2048]))
    assert capsys.readouterr().out.splitlines() == [
        "0: 2048   +2.000 0x800 ab    | a 204800000 1.024000e+03    xy 2048 100%",
        "10 arguments, (null) 1e-05     42 café",
    ]
