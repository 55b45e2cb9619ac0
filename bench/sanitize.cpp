// bench_sanitize [KERNEL]: how many times as long each kernel takes with --sanitize as without it.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "bench/launcher.h"
#include "interp/sanitize/footprints/recorder.h"
#include "interp/sanitize/sanitizer.h"

namespace ptxrun::bench {
namespace {

constexpr int kRuns = 3;

double seconds_to_run(const Workload& workload, const std::shared_ptr<const ir::Program>& program, bool sanitizes) {
  if (!sanitizes) return interpret(program, workload, workload.random_input(), {}).seconds;
  const sanitize::Sanitizer sanitizer;
  // Under `exec`, a launch also records what it uses, for the check of streams.
  sanitize::FootprintRecorder recorder([](const sanitize::FootprintRecorder::Stretch& /*stretch*/) {});
  std::vector<machine::Observer*> observers = sanitizer.observers();
  observers.push_back(&recorder);
  const Timed timed = interpret(program, workload, workload.random_input(), {.observed = true}, observers);
  if (!sanitizer.reports.all().empty()) throw std::runtime_error(to_string(sanitizer.reports.all().front()));
  return timed.seconds;
}

}  // namespace

void run(std::string_view only) {
  const auto program = program_in("kernels.ptx");
  double logs = 0;
  int count = 0;
  for (const Workload& workload : kWorkloads) {
    if (!only.empty() && only != workload.kernel) continue;
    double plain = HUGE_VAL;
    double sanitized = HUGE_VAL;
    for (int i = 0; i < kRuns; ++i) {
      plain = std::min(plain, seconds_to_run(workload, program, false));
      sanitized = std::min(sanitized, seconds_to_run(workload, program, true));
    }
    fmt::print("{:<11}{:8.0f} ms plain{:8.0f} ms sanitized{:6.1f}x\n", workload.kernel, plain * 1e3, sanitized * 1e3,
               sanitized / plain);
    logs += std::log(sanitized / plain);
    ++count;
  }
  if (count == 0) throw std::runtime_error(fmt::format("there is no kernel '{}'", only));
  fmt::print("geometric mean {:.1f}x\n", std::exp(logs / count));
}

}  // namespace ptxrun::bench
