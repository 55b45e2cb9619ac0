import pytest
import torch
from kernels import scale_into
from torch.testing import assert_close


def captured(step):
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        step()
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = step()
    return graph, result


def test_replays_operators_and_kernels_in_order():
    x, calls = torch.zeros(200, device="cuda"), torch.zeros((), device="cuda")

    def step():
        calls.add_(1)
        return scale_into(x.sin() + 1, torch.empty_like(x)).cumsum(0) / x.long().add(1).floor_divide(x.long().add(1))

    graph, result = captured(step)
    assert calls.item() == 1
    for _ in range(2):
        values = torch.rand(200)
        x.copy_(values)
        graph.replay()
        assert_close(result.cpu(), ((values.sin() + 1) * 2).cumsum(0))
    assert calls.item() == 3


def test_an_operand_holds_nothing_until_the_replay():
    x = torch.full((4,), 3, device="cuda")
    graph, result = captured(lambda: 12 // (x + 1))
    graph.replay()
    assert result.tolist() == [3] * 4


def test_each_replay_draws_anew_and_follows_the_seed():
    graph, result = captured(lambda: torch.rand(16, device="cuda"))
    draws = []
    for seed in (1, None, 1):
        if seed:
            torch.manual_seed(seed)
        graph.replay()
        draws.append(result.tolist())
    assert draws[0] == draws[2] != draws[1]


def test_copies_with_pinned_memory():
    source, target = torch.zeros(4).pin_memory(), torch.zeros(4).pin_memory()
    graph, _ = captured(lambda: target.copy_(source.to("cuda", non_blocking=True) * 2, non_blocking=True))
    source.fill_(4)
    graph.replay()
    torch.cuda.synchronize()
    assert target.tolist() == [8] * 4


def test_trains():
    def trained(is_graphed):
        torch.manual_seed(1)
        model = torch.nn.Sequential(torch.nn.Linear(4, 8), torch.nn.LayerNorm(8), torch.nn.Linear(8, 2)).cuda()
        optimizer = torch.optim.Adam(model.parameters(), lr=0.1, capturable=True)
        x = torch.randn(5, 4, device="cuda")

        def step():
            optimizer.zero_grad()
            model(x).square().mean().backward()
            optimizer.step()

        again = captured(step)[0].replay if is_graphed else step() or step
        for _ in range(3):
            again()
        return list(model.parameters())

    assert_close(trained(True), trained(False))


@pytest.mark.only_on_ptxrun
def test_names_an_operator_that_cannot_be_captured():
    x = torch.ones(4, device="cuda")
    with pytest.raises(RuntimeError, match="capturing.*aten::nonzero"):
        captured(lambda: (x + 1).nonzero())


@pytest.mark.only_on_ptxrun
def test_a_replay_after_an_operand_was_freed_says_so():
    operands = [torch.ones(4, device="cuda")]
    graph, _ = captured(lambda: operands[0] + 1)
    operands.clear()
    with pytest.raises(RuntimeError, match="not live device memory"):
        graph.replay()
