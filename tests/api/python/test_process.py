"""Threads, signals, forks and memory."""

import contextlib
import io
import os
import signal
import subprocess
import sys
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import ptxrun
import pytest
from kernels import COPY, ENDLESS, HEADER, ROOT

# It sets the first word, and ends when the second is set.
WAIT = """
.entry wait(.param .u64 flags) { .reg .b64 a; .reg .b32 v; .reg .pred p;
  ld.param.u64 a, [flags]; st.volatile.global.u32 [a], 1;
again:
  ld.volatile.global.u32 v, [a+4]; setp.eq.u32 p, v, 0; @p bra again;
}
"""
# It reads, takes its time, and writes one more.
INCREMENT = """
.func increment(.reg .u64 a) { .reg .b32 v, i; .reg .pred p;
  ld.volatile.u32 v, [a]; mov.u32 i, 0;
again:
  add.u32 i, i, 1; setp.lt.u32 p, i, 20000; @p bra again;
  add.u32 v, v, 1; st.volatile.u32 [a], v;
}
"""
COUNTER = """.global .u32 counter = 7;
.func count() { .reg .b64 a; cvta.global.u64 a, counter; call increment, (a); }"""


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.001)


def run_python(code):
    folder = Path(__file__).parent
    prelude = f"import sys; sys.path.append({str(folder)!r})\nimport numpy as np, ptxrun\nfrom kernels import *\n"
    return subprocess.run([sys.executable, "-c", prelude + code], capture_output=True, text=True, timeout=120)


def test_launches_of_one_module_run_at_once_and_in_place():
    wait = ptxrun.load(HEADER + WAIT)["wait"][1, 1]
    flags = np.zeros((3, 2), np.uint32)
    with ThreadPoolExecutor(3) as pool:
        launches = [pool.submit(wait, row) for row in flags]
        wait_until(lambda: flags[:, 0].all())
        assert not any(each.done() for each in launches)
        flags[:, 1] = 1
        assert [each.result() for each in launches] == [None] * 3


def test_a_spin_with_no_other_thread_is_a_deadlock():
    result = run_python(f"ptxrun.load(HEADER + {WAIT!r})['wait'][1, 1](np.zeros(2, np.uint32))")
    assert "ptxrun.Finding: <text>:8: deadlock" in result.stderr


def test_launches_that_share_memory_take_turns():
    plain, stateful = ptxrun.load(HEADER + INCREMENT), ptxrun.load(HEADER + INCREMENT + COUNTER)
    words = np.zeros(4, np.uint32)
    jobs = [
        lambda: plain.call("increment", words),
        lambda: stateful.call("increment", words[::2]),
        lambda: stateful.call("count"),
    ]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda job: job(), jobs * 40))
    assert (words[0], stateful.variables["counter"]) == (80, 47)


def test_threads_load_launch_and_print(saxpy, capsys):
    def work(i):
        y = np.zeros(64, np.float32)
        saxpy[2, 32](i, np.ones(64, np.float32), y, 64)
        with pytest.raises(ptxrun.Finding, match="step limit"):
            ptxrun.load(ROOT / "examples/endless.ptx", max_steps=100)["endless"][1, 1]()
        return y.sum()

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(100))) == [64 * i for i in range(100)]
    assert capsys.readouterr().out == "counting\n" * 100


@contextlib.contextmanager
def signal_when(condition, number, handler):
    def send():
        wait_until(condition)
        os.kill(os.getpid(), number)

    earlier = signal.signal(number, handler)
    sender = threading.Thread(target=send)
    sender.start()
    try:
        yield
    finally:
        sender.join()
        signal.signal(number, earlier)


# With two blocks, the thread that launched finishes the first, and then only waits for its helper.
@pytest.mark.parametrize("blocks", [1, 2])
def test_ctrl_c(blocks):
    module = ptxrun.load(HEADER + ENDLESS + COPY, cores=2, timeout=60)
    started = np.zeros(blocks, np.uint32)

    def has_run_a_while():
        time.sleep(0.3)
        return started.all()

    with (
        signal_when(has_run_a_while, signal.SIGINT, signal.default_int_handler),
        pytest.raises(KeyboardInterrupt) as caught,
    ):
        module["endless"][blocks, 1](started, blocks - 1)
    # A signal that had waited for the timeout would have been handled outside the listener.
    assert caught.traceback[-1].name == "_listen"
    module["copy"][1, 1](started, bytes(8), started.nbytes)
    assert not started.any()


def test_a_handler_that_returns_lets_the_kernel_go_on():
    flags = np.zeros(2, np.uint32)
    with signal_when(flags.any, signal.SIGUSR1, lambda *_: flags.fill(2)):
        ptxrun.load(HEADER + WAIT)["wait"][1, 1](flags)
    assert flags.tolist() == [2, 2]


def test_a_handler_cannot_launch_on_the_memory_in_use():
    wait = ptxrun.load(HEADER + WAIT)["wait"][1, 1]
    flags = np.zeros(2, np.uint32)
    with signal_when(flags.any, signal.SIGUSR1, lambda *_: wait(flags)), pytest.raises(RuntimeError, match="handler"):
        wait(flags)


def test_text_shows_while_the_kernel_runs():
    def give_up(*_):
        raise TimeoutError

    out = io.StringIO()
    with (
        contextlib.redirect_stdout(out),
        signal_when(out.getvalue, signal.SIGUSR1, give_up),
        pytest.raises(TimeoutError),
    ):
        ptxrun.load(ROOT / "examples/endless.ptx", timeout=60)["endless"][1, 1]()
    assert out.getvalue() == "counting\n"


def test_fork_and_exit_while_a_thread_runs_a_kernel():
    result = run_python(f"""
import os, threading, time
module = ptxrun.load(HEADER + ENDLESS + {INCREMENT + COUNTER!r})
module.call("count")
started = np.zeros(2, np.uint32)
threading.Thread(target=module["endless"][2, 1], args=(started, 0), daemon=True).start()
while not started.any():
    time.sleep(0.001)
if os.fork() == 0:
    module.call("count")
    module["endless"][2, 1](started, 2)
    print(module.variables["counter"], ptxrun.load(SAXPY)["saxpy"].name, flush=True)
    os._exit(0)
print(os.wait()[1])
""")
    assert (result.returncode, result.stdout) == (0, "9 saxpy\n0\n")


def test_memory_is_freed():
    # These would hold 3 GiB, and a module that used up addresses would fail.
    result = run_python("""
for _ in range(100):
    module = ptxrun.load(HEADER + ".global .b8 table[33554432];" + COPY)
    module.variables["table"] = np.ones(1 << 25, np.uint8)
data = bytearray(2)
for _ in range(20000):
    module["copy"][1, 1](data, b"ab", 2)
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(data.decode(), int(peak.split()[1]) < 400_000)
""")
    assert (result.stdout, result.stderr) == ("ab True\n", "")


def test_arguments_are_not_kept(saxpy):
    x = np.zeros(4, np.float32)
    reference = weakref.ref(x)
    saxpy[1, 4](2, x, x, 4)
    del x
    assert reference() is None
