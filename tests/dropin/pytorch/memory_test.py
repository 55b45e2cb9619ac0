import gc
import resource

import pytest
import torch


def test_statistics_count_tensors():
    gc.collect()
    before = torch.cuda.memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    x = torch.ones(1024, device="cuda")
    y = x + 1
    assert torch.cuda.memory_allocated() == torch.accelerator.memory_allocated() == before + 8192
    del x, y
    assert (torch.cuda.memory_allocated(), torch.cuda.max_memory_allocated()) == (before, before + 8192)
    assert "Allocated memory" in torch.cuda.memory_summary()


def test_too_much_is_out_of_memory():
    with pytest.raises(torch.OutOfMemoryError):
        torch.empty(1 << 40, device="cuda")
    with pytest.raises(torch.OutOfMemoryError):
        torch.ones(1, device="cuda").expand(1 << 40) + 1
    with pytest.raises(torch.OutOfMemoryError):
        torch.ones(1 << 40, device="cuda")
    assert torch.ones(2, device="cuda").sum().item() == 2


def test_results_are_given_back_to_the_host():
    def resident():
        with open("/proc/self/statm") as sizes:
            return int(sizes.read().split()[1]) * resource.getpagesize()

    x = torch.ones(10 << 20, device="cuda") + 1
    before = resident()
    for _ in range(20):
        x = x + 1
    assert resident() - before < 5 * x.nbytes


def test_a_storage_can_grow_and_keeps_its_contents():
    x = torch.arange(4, device="cuda") * 2
    assert x.resize_(1000)[:4].add(1).tolist() == [1, 3, 5, 7]


def test_a_pool_has_its_tensors():
    pool = torch.cuda.MemPool()
    with torch.cuda.use_mem_pool(pool):
        x = torch.arange(4, device="cuda") * 2
    assert [each["allocated_size"] for each in pool.snapshot()] == [512]
    assert (x + 1).tolist() == [1, 3, 5, 7]
    del x


def test_another_process_shares_a_tensor(python):
    finished = python(
        """
        import torch

        def double(x):
            x.mul_(2)
            torch.cuda.synchronize()

        if __name__ == "__main__":
            x = torch.arange(4, device="cuda") + 1
            child = torch.multiprocessing.get_context("spawn").Process(target=double, args=(x,))
            child.start()
            child.join()
            print((x + 1).tolist())
        """
    )
    assert finished.stdout == "[3, 5, 7, 9]\n", finished.stderr


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_can_drop_a_tensor():
    tensors = [torch.ones(2, device="cuda") + 1]
    child = torch.multiprocessing.get_context("fork").Process(target=tensors.clear)
    child.start()
    child.join()
    assert child.exitcode == 0


def test_a_new_thread_allocates_from_a_dirty_heap(python):
    script = """
        import threading, torch
        thread = threading.Thread(target=lambda: print(torch.empty(1000, device="cuda").fill_(1).sum().item()))
        thread.start()
        thread.join()
    """
    assert python(script, MALLOC_PERTURB_="165").stdout == "1000.0\n"
