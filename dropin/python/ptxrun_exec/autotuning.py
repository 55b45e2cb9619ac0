"""Triton's and Inductor's autotuners, which would spend minutes timing the interpreter and then store the timings."""

import math
import os
import time
from collections.abc import Callable, Sequence
from typing import Any

import torch

from ptxrun_exec.imports import after_import

CHOICE = os.environ.get("PTXRUN_AUTOTUNE", "first")
RUNS_ALL = CHOICE == "all"
# Inside a cache, where a run on a GPU never looks.
OWN_FOLDER = f"ptxrun-{CHOICE}"
# Autotuners only compare these.
CHOSEN, PASSED_OVER = 1.0, 2.0


def _preferred_index(count: int) -> int:
    return int(CHOICE) % count if CHOICE.isdigit() else 0


def _run_once(function: Callable[[], object]) -> float:
    """Returns the milliseconds that it took."""
    start = time.perf_counter()
    function()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) * 1e3


def _adapt_triton_autotuner(module: Any) -> None:
    tuner = module.Autotuner
    prune_configs, bench = tuner.prune_configs, tuner._bench

    def prune_and_order(self: Any, *args: Any, **kwargs: Any) -> list[Any]:
        configs = list(prune_configs(self, *args, **kwargs))
        self._ptxrun_has_chosen = False
        first = _preferred_index(len(configs)) if configs else 0
        return configs[first:] + configs[:first]

    def try_config(self: Any, *args: Any, config: Any, **meta: Any) -> Sequence[float]:
        if getattr(self, "_ptxrun_has_chosen", False) and not RUNS_ALL:
            return [math.inf] * 3

        def run(call: Callable[[], object], quantiles: object) -> list[float]:
            _run_once(call)
            return [CHOSEN] * 3

        def load(call: Callable[[], object], quantiles: object) -> list[float]:
            # Loading shows whether it fits. The launch that follows is then the only one, and the user's own.
            arguments = {**meta, **config.all_kwargs()}
            if config.pre_hook:
                config.pre_hook({**self.nargs, **arguments})
            kernel = self.fn.run(*args, **{**arguments, "warmup": True})
            if hasattr(kernel, "_init_handles"):
                kernel._init_handles()
            return [CHOSEN] * 3

        users_timer, self.do_bench = self.do_bench, run if RUNS_ALL else load
        try:
            timings: Sequence[float] = bench(self, *args, config=config, **meta)
        finally:
            self.do_bench = users_timer
        self._ptxrun_has_chosen = timings[0] < math.inf
        return timings

    def bypass_disk_cache(self: Any, key: object, configs: object, choose: Callable[[], object]) -> bool:
        choose()
        return False

    tuner.prune_configs, tuner._bench, tuner.check_disk_cache = prune_and_order, try_config, bypass_disk_cache


def _adapt_triton_testing(module: Any) -> None:
    def do_bench(
        fn: Callable[[], object],
        warmup: object = None,
        rep: object = None,
        grad_to_none: Sequence[Any] | None = None,
        quantiles: Sequence[float] | None = None,
        return_mode: str = "mean",
    ) -> Any:
        for tensor in grad_to_none or ():
            tensor.grad = None
        return module._summarize_statistics([_run_once(fn)], quantiles, return_mode)

    def do_bench_cudagraph(fn: Callable[[], object], *args: Any, **kwargs: Any) -> Any:
        return do_bench(fn, None, *args, **kwargs)

    module.do_bench, module.do_bench_cudagraph = do_bench, do_bench_cudagraph


def _adapt_flag_gems_cache(module: Any) -> None:
    """It extends Triton's autotuner with a database of its own."""
    os.environ.pop("FLAGGEMS_DB_URL", None)
    folder = module.cache_dir_path() / OWN_FOLDER
    module.cache_dir_path = lambda: folder
    if RUNS_ALL:
        os.environ["FLAGGEMS_DB_URL"] = "sqlite:///:memory:"


def _adapt_inductor_cache(module: Any) -> None:
    """Its compiled graphs embody its choices, so none of them can be shared with a GPU."""
    users_folder = module.cache_dir

    def cache_dir() -> str:
        folder = os.path.join(users_folder(), OWN_FOLDER)
        os.makedirs(folder, exist_ok=True)
        return folder

    module.cache_dir = cache_dir


def _adapt_inductor_config(config: Any) -> None:
    config.autotune_remote_cache = config.bundled_autotune_remote_cache = config.fx_graph_remote_cache = False
    if RUNS_ALL:
        config.force_disable_caches = True


def _adapt_inductor_benchmarks(module: Any) -> None:
    def benchmark_gpu(function: Callable[[], object], *args: Any, **kwargs: Any) -> float:
        _run_once(function)
        return CHOSEN

    module.benchmarker.benchmark_gpu = module.benchmarker.benchmark_gpu_with_cuda_graph = benchmark_gpu


def _adapt_inductor_autotuner(module: Any) -> None:
    def bench(self: Any, launcher: Any, *args: Any, **kwargs: Any) -> float:
        return CHOSEN if launcher is self.launchers[_preferred_index(len(self.launchers))] else PASSED_OVER

    if not RUNS_ALL:
        module.CachingAutotuner.bench = bench


def install() -> None:
    after_import("triton.runtime.autotuner", _adapt_triton_autotuner)
    after_import("triton.testing", _adapt_triton_testing)
    after_import("flag_gems.utils.code_cache", _adapt_flag_gems_cache)
    after_import("torch._inductor.runtime.cache_dir_utils", _adapt_inductor_cache)
    after_import("torch._inductor.config", _adapt_inductor_config)
    after_import("torch._inductor.runtime.benchmarking", _adapt_inductor_benchmarks)
    after_import("torch._inductor.runtime.triton_heuristics", _adapt_inductor_autotuner)
