// bench_sanitize [KERNEL]: how many times as long each kernel takes with --sanitize as without it.
#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>

#include "bench/workloads.h"
#include "interp/loaded_program.h"
#include "interp/sanitize/sanitizer.h"
#include "support/files.h"

namespace ptxrun::bench {
namespace {

constexpr int kRuns = 3;

/// Of the launch alone.
double seconds_to_run(const Workload& workload, const std::shared_ptr<const ir::Program>& program, bool sanitizes) {
  constexpr auto kBuffer = machine::GlobalMemory::Kind::kBuffer;
  machine::GlobalMemory memory;
  const machine::OwnedAllocation in(memory, workload.input_words * sizeof(uint32_t), kBuffer, "the input");
  const machine::OwnedAllocation out(memory, workload.output_words * sizeof(uint32_t), kBuffer, "the output");
  StableRandom random(1);
  for (size_t at = 0; at < in.bytes().size(); at += sizeof(uint32_t)) {
    const auto bits = static_cast<uint32_t>(random.next());
    store_as(&in.bytes()[at],
             workload.takes_floats ? std::bit_cast<uint32_t>(static_cast<float>(bits >> 8) * 0x1p-24F) : bits);
  }
  // Page faults are no part of either run.
  std::ranges::fill(out.bytes(), std::byte{0});

  const std::array arguments = {bytes_holding(in.address()), bytes_holding(out.address()), bytes_holding(workload.n)};
  KernelCall call{.grid = {workload.blocks, workload.is_square ? workload.blocks : 1, 1},
                  .block = workload.is_square ? Dim3{16, 16, 1} : Dim3{256, 1, 1},
                  .arguments = arguments};
  const sanitize::Sanitizer sanitizer;
  if (sanitizes) call.observers = sanitizer.observers();
  LoadedProgram loaded(program, memory, {.observed = sanitizes});
  const auto start = std::chrono::steady_clock::now();
  loaded.launch(*program->function_named(workload.kernel), call);
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  if (!sanitizer.reports.all().empty()) throw std::runtime_error(to_string(sanitizer.reports.all().front()));
  return taken.count();
}

void run(std::string_view only) {
  const PtxFile file{"kernels.ptx", read_file(PTXRUN_BENCH_KERNELS)};
  const std::shared_ptr<const ir::Program> program = compile({&file, 1});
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

}  // namespace
}  // namespace ptxrun::bench

int main(int argc, char** argv) try {
  ptxrun::bench::run(argc > 1 ? argv[1] : "");
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
