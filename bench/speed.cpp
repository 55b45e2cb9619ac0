// bench_speed [KERNEL]: the time of each kernel over that of native code, on one core, and the gain from all cores.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "bench/pocl.h"
#include "interp/machine/worker_pool.h"

namespace ptxrun::bench {
namespace {

constexpr int kRuns = 5;

/// Returns the interpreter's time on one core over the native one. Each time is the best of alternating runs.
double compare(const std::shared_ptr<const ir::Program>& program, const Workload& workload,
               const isa::Profile& gpu = isa::default_profile()) {
  const std::vector<Word> input = workload.random_input();
  std::vector<Word> expected(workload.output_words);
  double native = HUGE_VAL, one_core = HUGE_VAL, all_cores = HUGE_VAL, pocl = HUGE_VAL;
  const auto keep = [&](double& best, const Timed& timed) {
    workload.check(timed.output, expected);
    best = std::min(best, timed.seconds);
  };
  for (int run = 0; run < kRuns; ++run) {
    native = std::min(native, seconds_for([&] { workload.native(input.data(), expected.data(), workload.n); }));
    keep(one_core, interpret(program, workload, input, {.profile = gpu}));
    keep(all_cores, interpret(program, workload, input, {.profile = gpu, .cores = 0}));
    if (const auto timed = run_on_pocl(workload, input)) keep(pocl, *timed);
  }
  fmt::print("{:<13}{:10.1f}{:10.1f}{:8.2f}{:>8}{:10.2f}", workload.kernel, native * 1e3, one_core * 1e3,
             one_core / native, std::isinf(pocl) ? "-" : fmt::format("{:.2f}", pocl / native), one_core / all_cores);
  if (workload.native == native::eigen_gemm)
    fmt::print("  {:.0f} million multiply-adds a second", std::pow(workload.n, 3) / one_core / 1e6);
  fmt::print("\n");
  return one_core / native;
}

}  // namespace

void run(std::string_view only) {
  const auto is_wanted = [&](const Workload& workload) { return only.empty() || only == workload.kernel; };
  if (std::ranges::none_of(kWorkloads, is_wanted) && std::ranges::none_of(kPatternWorkloads, is_wanted) &&
      std::ranges::none_of(kLearningWorkloads, is_wanted) && !is_wanted(kTcgen05Workload))
    throw std::runtime_error(fmt::format("there is no kernel '{}'", only));
  fmt::print("{:<13}{:>10}{:>10}{:>8}{:>8}{:>4} cores\n", "kernel", "native ms", "ptxrun ms", "ratio", "PoCL",
             machine::available_cores());
  const auto compare_all = [&](std::string_view file, std::span<const Workload> workloads) {
    const auto program = program_in(file);
    double logs = 0;
    for (const Workload& workload : workloads) logs += is_wanted(workload) ? std::log(compare(program, workload)) : 0;
    if (only.empty())
      fmt::print("{:<33}{:8.2f}\n", "geometric mean", std::exp(logs / static_cast<double>(workloads.size())));
  };
  compare_all("kernels.ptx", kWorkloads);
  compare_all("patterns.ptx", kPatternWorkloads);
  const auto learning = program_in("learning.ptx");
  for (const Workload& workload : kLearningWorkloads) {
    if (is_wanted(workload)) compare(learning, workload);
  }
  if (is_wanted(kTcgen05Workload))
    compare(program_in("learning_sm100.ptx"), kTcgen05Workload, isa::profile_named("b200"));
}

}  // namespace ptxrun::bench
