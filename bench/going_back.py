"""Times the debugger's first step back after 10^8 thread-instructions: python3 bench/going_back.py build/bin/ptxrun"""

import subprocess
import sys
import time
from pathlib import Path

KERNEL = Path(__file__).with_name("counting.ptx")
# Blocks, threads and turns of the loop.
LAUNCHES = [(1, 1, 25_000_000), (1, 1024, 25_000), (32_768, 256, 1)]


def seconds_for(debugger: subprocess.Popen[str], command: str) -> float:
    assert debugger.stdin and debugger.stdout
    start = time.perf_counter()
    print(f"{command}\necho done\\n", file=debugger.stdin, flush=True)
    if "done\n" not in debugger.stdout:
        sys.exit("the debugger has ended")
    return time.perf_counter() - start


def main() -> None:
    for flags in ([], ["--sanitize"]):
        for blocks, threads, turns in LAUNCHES:
            launch = f"--grid {blocks} --block {threads} --arg u32[{blocks * threads}] --arg u32:{turns}"
            words = [sys.argv[1], "debug", str(KERNEL), "--batch", *launch.split(), *flags]
            with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as debugger:
                run, back = (seconds_for(debugger, command) for command in ("run", "reverse-step"))
            print(launch, *flags, f": run {run:.2f} s, reverse-step {back * 1000:.0f} ms")


if __name__ == "__main__":
    main()
