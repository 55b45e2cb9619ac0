// Kernels' faults and the sanitizer's reports, and the test runner's way to collect them.
#include "dropin/driver/checks/findings.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <utility>

#include "dropin/driver/modules.h"
#include "dropin/driver/queues.h"
#include "dropin/extensions.h"
#include "support/text.h"

namespace ptxrun::dropin {
namespace {

struct Findings {
  std::string untaken;
  std::string taken;
};

/// A kernel that has paused may yet fault. One that is meant to outlive the test must not hold up the runner for long.
void let_work_finish(const CUctx_st& context) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(2);
  const std::vector<StreamMarker> work = pending_work_of(context);
  wait_until([&] {
    return std::ranges::all_of(work, &StreamMarker::has_passed) || std::chrono::steady_clock::now() > deadline;
  });
}

}  // namespace

void report_finding(std::string_view report) {
  constexpr size_t kMaxKeptBytes = 1 << 20;
  complain(report);
  if (std::string& untaken = the<Findings>().untaken; untaken.size() < kMaxKeptBytes)
    untaken.append(trim(report)).push_back('\n');
  if (const char* const tally = std::getenv("PTXRUN_TALLY")) std::ofstream(tally, std::ios::app) << '\n';
}

void report_finding(const sanitize::Report& report) { report_finding(to_string(report)); }

}  // namespace ptxrun::dropin

using namespace ptxrun::dropin;

const char* ptxrunTakeFindings() {
  Findings& findings = the<Findings>();
  at_any_time([&] {
    for (CUcontext context : Handles<CUctx_st>::those([](const CUctx_st& each) { return each.is_alive; })) {
      let_work_finish(*context);
      flush_printed(*context);
      context->sticky_error = CUDA_SUCCESS;
    }
    findings.taken = std::exchange(findings.untaken, {});
    if (findings.taken.empty()) return;
    // A sanitizer makes each report once, and the next test that meets the same bug must fail too.
    for (CUmodule module : Handles<CUmod_st>::those([](const auto&) { return true; })) {
      module->sanitizers.clear();
      module->reported_operands.clear();
    }
  });
  return findings.taken.c_str();
}
