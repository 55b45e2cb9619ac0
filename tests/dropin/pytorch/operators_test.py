"""Built-in operators on the device, against the same on the CPU."""

import re
import threading

import pytest
import torch
import torch.nn.functional as F
from kernels import scale_into
from torch._subclasses import FakeTensorMode
from torch.testing import assert_close
from torch.utils._pytree import tree_leaves

STEPS = {
    "a view is written in place": lambda x: x[1:, ::2].mul_(3),
    "an operand is the output": lambda x: torch.add(x, x, out=x),
    "an empty output grows": lambda x: torch.sin(x, out=x.new_empty(0)),
    "a result grows as an output": lambda x: torch.cat([x, x], out=(x + 1).resize_(0)),
    "outputs grow together": lambda x: torch.stack(torch.sort(x, out=(x.new_empty(0), x.new_empty(0).long()))),
    "a view has another type": lambda x: x.view(torch.int32).bitwise_and_(-256).view(torch.float32) + x,
    "the shape depends on the data": lambda x: x[x > 0],
    "indices are on the host": lambda x: x[torch.tensor([2, 0])],
    "a scalar is on the host": lambda x: x * torch.tensor(2.0),
    "a number was wrapped": lambda x: torch.remainder(x, 0.3) + torch.xlogy(2, x.abs()),
    "the conjugate is lazy": lambda x: torch.complex(x, x).conj() @ torch.complex(x, -x).mH + x[:, :1],
    "the negation is lazy": lambda x: torch.complex(x, x).conj().imag.clone(),
    "there are no elements": lambda x: x[:0].exp().sum(0),
    "there are lists": lambda x: torch.stack(torch._foreach_add([x, x.clone()], 1)),
    "strides are kept": lambda x: torch.tensor((x.t() + 1).stride(), device=x.device),
    "a composite has a kernel of its own": lambda x: torch.ldexp(x, x.int()),
    "a default is left out": lambda x: F.mse_loss(x, x.flip(0)),
    "an inverse": lambda x: torch.linalg.inv(x @ x.t() + torch.eye(4, device=x.device)),
    "a Fourier transform": lambda x: torch.fft.rfft(x),
}


@pytest.mark.parametrize("step", STEPS)
def test_agrees_with_the_cpu(step):
    on_host = torch.randn(4, 6)
    on_device = on_host.cuda()
    result = STEPS[step](on_device)
    assert result.is_cuda
    assert_close(result.cpu(), STEPS[step](on_host))
    assert_close(on_device.cpu(), on_host)


def test_kernels_and_operators_share_memory():
    x = torch.arange(300.0, device="cuda") + 1
    y = scale_into(x, torch.empty_like(x))
    scale_into(y.sub_(2), x, factor=3.0)
    assert x.tolist() == [6.0 * each for each in range(300)]


def test_refuses_what_a_gpu_refuses():
    x = torch.ones(6, device="cuda")
    with pytest.raises(RuntimeError, match="same device"):
        x + torch.ones(6)
    with pytest.raises(RuntimeError, match="same device"):
        torch.ones(()).add_(x[0])
    with pytest.raises(RuntimeError, match="same device"):
        x.index_select(0, torch.tensor([1]))
    with pytest.raises(RuntimeError, match="single memory location"):
        (y := x * 2)[1:].add_(y[:-1])
    with pytest.raises(RuntimeError, match="device type for generator"):
        torch.randn(3, device="cuda", generator=torch.Generator())


@pytest.mark.only_on_ptxrun
def test_an_operator_that_cannot_work_names_itself():
    with pytest.raises(NotImplementedError, match="aten::_convert_weight_to_int4pack"):
        torch._convert_weight_to_int4pack(torch.zeros(8, 64, dtype=torch.uint8, device="cuda"), 2)


def test_random_numbers_follow_the_devices_generator():
    def draw():
        return torch.cat([torch.randn(64, device="cuda"), F.dropout(torch.ones(64, device="cuda"), 0.5)])

    host_state = torch.get_rng_state()
    state = torch.cuda.get_rng_state()
    first, second = draw(), draw()
    assert not first.equal(second)
    torch.cuda.set_rng_state(state)
    assert draw().equal(first)
    assert torch.get_rng_state().equal(host_state)
    own = [
        torch.rand(8, device="cuda", generator=torch.Generator("cuda").manual_seed(each)) for each in (1, 1, 1 + 2**32)
    ]
    assert own[0].equal(own[1]) and not own[0].equal(own[2])
    assert draw().equal(second)


def test_a_default_device_and_determinism_change_nothing():
    x = torch.randn(5, 5)
    torch.use_deterministic_algorithms(True)
    try:
        with torch.device("cuda"):
            weight = torch.ones(5, requires_grad=True)
            F.rms_norm(x.cuda(), (5,), weight).sum().backward()
    finally:
        torch.use_deterministic_algorithms(False)
    assert_close(weight.grad.cpu(), F.rms_norm(x, (5,)).sum(0))


def test_threads_compute_at_once():
    totals = [None] * 4

    def count(index):
        x = torch.zeros(100, device="cuda")
        for _ in range(300):
            x = x + index
        totals[index] = x.sum().item()

    threads = [threading.Thread(target=count, args=(each,)) for each in range(4)]
    for each in threads:
        each.start()
    for each in threads:
        each.join()
    assert totals == [0, 30000, 60000, 90000]


def test_an_operator_follows_a_kernel_that_is_still_running():
    x = torch.zeros(4, device="cuda")
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    ones = torch.ones(4, device="cuda")
    scale_into(ones, torch.empty_like(x))
    torch.cuda.synchronize()
    with torch.cuda.stream(side):
        torch.cuda._sleep(10**9)
        scale_into(ones, x)
    assert not side.query()
    torch.cuda.current_stream().wait_stream(side)
    assert (x + 1).tolist() == [3.0] * 4


def trained(model, inputs, device):
    model.to(device).zero_grad()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, fused=True)
    model(inputs.to(device)).square().mean().backward()
    optimizer.step()
    return {name: each.cpu() for name, each in model.state_dict().items()}


def test_trains_a_convolutional_network():
    def network():
        torch.manual_seed(1)
        layers = torch.nn.Conv2d(3, 4, 3), torch.nn.BatchNorm2d(4), torch.nn.ReLU(), torch.nn.Conv2d(4, 4, 3, groups=4)
        return torch.nn.Sequential(*layers, torch.nn.MaxPool2d(2))

    images = torch.randn(2, 3, 8, 8).contiguous(memory_format=torch.channels_last)
    assert_close(trained(network(), images, "cuda"), trained(network(), images, "cpu"), atol=1e-3, rtol=1e-3)
    assert network().cuda()(images.cuda()).is_contiguous(memory_format=torch.channels_last)


@pytest.mark.parametrize("kind", [torch.nn.LSTM, torch.nn.GRU, torch.nn.RNN])
@pytest.mark.parametrize("is_packed", [False, True])
def test_recurrent_layers(kind, is_packed):
    layer = kind(3, 5, num_layers=2, bidirectional=True).double()
    steps = torch.randn(6, 2, 3, dtype=torch.double)

    def outcome(device):
        given = steps.to(device)
        given = torch.nn.utils.rnn.pack_padded_sequence(given, [6, 4]) if is_packed else given
        output = layer.to(device)(given)[0]
        output = output.data if is_packed else output
        return [each.cpu() for each in (output, *torch.autograd.grad(output.sin().sum(), list(layer.parameters())))]

    assert_close(outcome("cuda"), outcome("cpu"))


@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr, torch.sparse_csc])
def test_sparse_tensors(layout):
    def outcome(dense):
        sparse = (dense * (dense > 0)).to_sparse(layout=layout)
        assert sparse.device == dense.device
        results = [sparse @ dense, (sparse * 2).to_dense(), sparse.sin().values(), sparse.clone().mul_(3).to_dense()]
        if layout is not torch.sparse_csc:
            results += [(sparse + dense.tril().to_sparse(layout=layout)).to_dense(), (sparse @ sparse).to_dense()]
        if layout is torch.sparse_coo:
            results.append(sparse.clone().add_(dense.tril().to_sparse()).to_dense())
        return [each.cpu() for each in (*results, sparse.cpu().to_dense())]

    dense = torch.randn(5, 5)
    assert_close(outcome(dense.cuda()), outcome(dense))


def test_sparse_gradients():
    def outcome(device):
        torch.manual_seed(1)
        table = torch.nn.Embedding(10, 3, sparse=True).to(device)
        optimizer = torch.optim.SparseAdam(table.parameters(), lr=0.1)
        for rows in ([1, 2, 1], [4, 2]):
            table(torch.tensor(rows, device=device)).square().sum().backward()
        optimizer.step()
        return table.weight.detach().cpu()

    assert_close(outcome("cuda"), outcome("cpu"))


def test_an_encoder_with_padding_takes_its_nested_path():
    encoder = torch.nn.TransformerEncoder(torch.nn.TransformerEncoderLayer(16, 2, 32, batch_first=True), 1).eval()
    tokens, padding = torch.randn(2, 5, 16), torch.arange(5) >= torch.tensor([[5], [3]])
    with torch.no_grad():
        expected = encoder(tokens, src_key_padding_mask=padding)
        assert_close(
            encoder.cuda()(tokens.cuda(), src_key_padding_mask=padding.cuda()).cpu(), expected, atol=1e-4, rtol=1e-4
        )


def test_the_steps_of_synchronized_batch_norm():
    x, grad, weight = (torch.randn(*shape, device="cuda") for shape in ((6, 3, 4), (6, 3, 4), (3,)))
    halves = [torch.batch_norm_stats(each, 1e-5) for each in x.split([2, 4])]
    running, expected_running = ([torch.zeros(3, device=each), torch.ones(3, device=each)] for each in ("cuda", "cpu"))
    counts = torch.tensor([8.0, 16.0], device="cuda")
    statistics = torch.batch_norm_gather_stats_with_counts(
        x, *map(torch.stack, zip(*halves, strict=True)), *running, 0.1, 1e-5, counts
    )
    *sums, grad_weight, _ = torch.batch_norm_backward_reduce(grad, x, *statistics, weight, True, True, True)
    grad_x = torch.batch_norm_backward_elemt(grad, x, *statistics, weight, *sums, counts.int())
    results = [torch.batch_norm_elemt(x, weight, None, *statistics, 1e-5), grad_x, grad_weight, *running]

    leaves = [each.cpu().requires_grad_() for each in (x, weight)]
    output = F.batch_norm(leaves[0], *expected_running, leaves[1], training=True)
    assert_close(
        results, [output, *torch.autograd.grad(output, leaves, grad.cpu()), *expected_running], check_device=False
    )


ROUNDED_ONCE = {
    "a scalar is added": lambda x: x + 3.3,
    "a scalar is added in place": lambda x: x.clone().add_(3.3),
    "it is taken from a scalar": lambda x: 3.3 - x,
    "a multiple is taken away": lambda x: torch.sub(x, x.flip(0), alpha=0.3),
    "a scalar is added into an output": lambda x: torch.add(x, 3.3, out=torch.empty_like(x)),
    "a scalar is added to a list": lambda x: torch._foreach_add([x], 3.3)[0],
    "C++ multiplies in place": lambda x: torch.ops.aten.mul_.Scalar(x.clone(), 0.08),
    "a range": lambda x: torch.arange(5000, dtype=x.dtype, device=x.device),
    "log_softmax": lambda x: x.log_softmax(1),
    "layer_norm": lambda x: F.layer_norm(x, (1000,), x[0], x[1]),
    "nll_loss": lambda x: F.nll_loss(x.t(), torch.arange(1000, device=x.device) % 64, reduction="sum"),
    "embedding_bag": lambda x: F.embedding_bag((torch.arange(2000, device=x.device) * 7 % 64).view(10, 200), x),
    "interpolation": lambda x: F.interpolate(x[None, None], scale_factor=2.3, mode="bilinear"),
    "xlogy": lambda x: torch.xlogy(x, x.abs()),
}


@pytest.mark.parametrize("step", ROUNDED_ONCE)
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_half_precision_is_rounded_once(step, dtype):
    x = torch.randn(64, 1000).to(dtype)
    result = ROUNDED_ONCE[step](x.cuda()).cpu()
    assert result.dtype is dtype
    assert (result != ROUNDED_ONCE[step](x.float()).to(dtype)).float().mean() < 0.01


@pytest.mark.parametrize(
    "step",
    [
        lambda x: torch.fft.hfft2(x.view(4, 2, 3), dim=(1, 2)),
        lambda x: torch.fft.rfftn(x.view(4, 2, 3)),
        lambda x: torch.linalg.svd(x),
        lambda x: torch.ops.aten.log_sigmoid_forward(x),
        lambda x: torch.ops.aten._embedding_bag(x, x.new_ones(5).long(), torch.arange(2, device="cuda")),
        lambda x: torch.native_batch_norm(x.half(), x[0], x[1], x[2], x[3].abs(), True, 0.1, 1e-5),
        lambda x: torch.native_layer_norm(x.half(), [6], None, None, 1e-5),
    ],
)
def test_results_are_laid_out_as_the_compiler_expects(step):
    def layouts():
        return [(each.shape, each.stride(), each.dtype) for each in tree_leaves(step(torch.randn(4, 6, device="cuda")))]

    real = layouts()
    with FakeTensorMode():
        assert real == layouts()


def test_factors_without_pivoting():
    matrix = torch.tensor([[1.0, 2, 3], [4, 5, 6]], device="cuda")
    permutation, lower, upper = torch.linalg.lu(matrix, pivot=False)
    assert (permutation.numel(), lower.tolist(), upper.tolist()) == (0, [[1, 0], [4, 1]], [[1, 2, 3], [0, -3, -6]])
    assert torch.linalg.lu_factor(matrix, pivot=False).pivots.tolist() == [1, 2]


def test_types_that_only_a_gpu_takes():
    experts = torch.tensor([0, 2, 2, 3], device="cuda")
    counts = torch.histc(experts, bins=4, min=0, max=3)
    assert (counts.dtype, counts.tolist()) == (torch.int64, [1, 0, 2, 1])
    assert (experts.view(2, 2) > 0).trace().item() == 1
    assert (experts > 0).median().item() is True
    assert experts.new_empty(3, 0, dtype=torch.bool).median(0).values.dtype is torch.bool
    spectrum = torch.fft.rfft(experts.half())
    assert (spectrum.dtype, spectrum.cfloat().tolist()) == (torch.complex32, [7, -2 + 1j, -3])


def test_a_write_to_a_list_of_tensors_is_counted():
    x = torch.ones(2, device="cuda")
    before = x._version
    torch._foreach_mul_([x], 2)
    assert x._version > before


def test_the_profiler_sees_operators():
    with torch.profiler.profile() as profiler:
        torch.ones(2, device="cuda").exp()
    assert "aten::exp" in {each.name for each in profiler.events()}


@pytest.mark.filterwarnings("ignore:.*quantize")
def test_quantized_tensors():
    x, steps = torch.tensor([[-1.0, 2.2], [3.1, 0.4]], device="cuda"), torch.tensor([0.5, 1], device="cuda")
    whole = torch.quantize_per_tensor(x, 0.5, 3, torch.qint8)
    assert whole.int_repr().tolist() == [[1, 7], [9, 4]]
    assert (
        whole.relu().dequantize().tolist()
        == whole.cpu().cuda().relu_().cpu().dequantize().tolist()
        == [[0, 2], [3, 0.5]]
    )
    by_row = torch.quantize_per_channel(x, steps, steps.long(), 0, torch.qint8)
    assert by_row.dequantize().tolist() == [[-1, 2], [3, 0]]


def test_a_library_falls_back_on_the_composite_copy():
    keys = torch._C.DispatchKeySet(torch._C.DispatchKey.CompositeExplicitAutograd)
    target, source = torch.zeros(2, device="cuda"), torch.ones(2, device="cuda", dtype=torch.long)
    assert torch.ops.aten.copy_.default.redispatch(keys, target, source).tolist() == [1, 1]


@pytest.mark.only_on_ptxrun
def test_a_kernel_of_pytorchs_that_is_reached_all_the_same_is_named(capfd):
    target, source = torch.zeros(2, device="cuda"), torch.ones(2, device="cuda", dtype=torch.long)
    with pytest.raises(RuntimeError, match="no kernel image"):
        torch.ops.aten.copy_.default._op_dk(torch._C.DispatchKey.CompositeExplicitAutograd, target, source)
    assert re.search("this kernel cannot run: .*copy_kernel", capfd.readouterr().err)


def test_label_smoothing_over_a_large_vocabulary():
    def gradient(logits):
        loss = F.cross_entropy(logits.requires_grad_(), torch.arange(4, device=logits.device), label_smoothing=0.2)
        return torch.autograd.grad(loss, logits)[0].cpu().float()

    logits = torch.randn(4, 32000)
    assert_close(gradient(logits.cuda()), gradient(logits.double()), atol=1e-10, rtol=1e-5)
