// bench_coverage [KERNEL]: how many times as long each kernel takes with --coverage as without it, on one core and all.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "bench/launcher.h"

namespace ptxrun::bench {
namespace {

constexpr int kRuns = 5;

double ratio_on(uint32_t cores, const Workload& workload, const std::shared_ptr<const ir::Program>& program) {
  const std::vector<Word> input = workload.random_input();
  double plain = HUGE_VAL;
  double counted = HUGE_VAL;
  for (int i = 0; i < kRuns; ++i) {
    const Timed without = interpret(program, workload, input, {.cores = cores});
    const Timed with = interpret(program, workload, input, {.counted = true, .cores = cores});
    if (with.output != without.output) throw std::runtime_error(fmt::format("{} has other results", workload.kernel));
    plain = std::min(plain, without.seconds);
    counted = std::min(counted, with.seconds);
  }
  return counted / plain;
}

}  // namespace

void run(std::string_view only) {
  std::vector<double> ratios;
  const auto measure = [&](std::string_view file, std::span<const Workload> workloads) {
    const auto program = program_in(file);
    for (const Workload& workload : workloads) {
      if (!only.empty() && only != workload.kernel) continue;
      const double one = ratios.emplace_back(ratio_on(1, workload, program));
      const double all = ratios.emplace_back(ratio_on(0, workload, program));
      fmt::print("{:<11}{:6.2f}x on one core{:6.2f}x on all\n", workload.kernel, one, all);
    }
  };
  measure("kernels.ptx", kWorkloads);
  measure("learning.ptx", kLearningWorkloads);
  if (ratios.empty()) throw std::runtime_error(fmt::format("there is no kernel '{}'", only));
  double logs = 0;
  for (const double ratio : ratios) logs += std::log(ratio);
  fmt::print("geometric mean {:.2f}x, at most {:.2f}x\n", std::exp(logs / static_cast<double>(ratios.size())),
             std::ranges::max(ratios));
}

}  // namespace ptxrun::bench
