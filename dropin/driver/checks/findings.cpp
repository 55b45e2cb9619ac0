// Kernels' faults and the sanitizer's reports, and the test runner's way to collect them.
#include "dropin/driver/checks/findings.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "dropin/driver/checks/launch_sites.h"
#include "dropin/driver/queues.h"
#include "dropin/driver/settings.h"
#include "dropin/extensions.h"
#include "interp/finding_log.h"
#include "interp/summary.h"
#include "support/environment.h"
#include "support/errors.h"
#include "support/source_names.h"
#include "support/text.h"

namespace ptxrun::dropin {
namespace {

using sanitize::Finding;

/// What the test that is running has met, whether or not an earlier one met it too.
class Untaken {
 public:
  void add(const Finding& finding) {
    const auto [entry, is_new] = indexes_.try_emplace(finding.identity, met_.size());
    if (is_new) met_.emplace_back(trim(finding.text), 0);
    met_[entry->second].second += finding.report.count;
  }

  std::string text(uint64_t max_reports) const {
    const size_t shown = max_reports == 0 ? met_.size() : std::min<size_t>(met_.size(), max_reports);
    std::string all;
    for (const auto& [report, count] : std::span(met_).first(shown))
      all += report + (count > 1 ? fmt::format("\n  it happened {} times\n", count) : "\n");
    return shown < met_.size() ? fmt::format("{}and {} more\n", all, met_.size() - shown) : all;
  }

 private:
  std::vector<std::pair<std::string, uint64_t>> met_;
  std::map<std::string, size_t> indexes_;
};

struct Findings {
  std::optional<sanitize::FindingLog> log;  ///< The sanitizer's, or that of `exec --report`.
  bool is_under_exec = false;
  sanitize::Suppressions suppressions;
  uint64_t max_reports = sanitize::kUsualMaxReports;
  uint64_t schedule = 0;
  std::atomic<int64_t> open_launches = 0;  ///< Of this process; negative once it is exiting.
  Untaken untaken;
  std::string taken;
};

void record(Finding met) {
  Findings& findings = the<Findings>();
  met.schedule = findings.schedule;
  if (met.category == Finding::Category::kFault && keeps_going()) met.category = Finding::Category::kPassedFault;
  met = findings.suppressions.applied_to(std::move(met));
  const std::string news = findings.log ? findings.log->add(met, findings.max_reports) : "";
  // Without the sanitizer there is no summary, so each fault is shown each time.
  const std::string& text = is_sanitizing() ? news : met.text;
  if (!text.empty()) complain(text);
  if (!met.is_suppressed()) findings.untaken.add(met);
}

/// A kernel that has paused may yet fault. One that is meant to outlive the test must not hold up the runner for long.
void let_work_finish(const CUctx_st& context) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(2);
  const std::vector<StreamMarker> work = pending_work_of(context);
  wait_until([&] {
    return std::ranges::all_of(work, &StreamMarker::has_passed) || std::chrono::steady_clock::now() > deadline;
  });
}

}  // namespace

void prepare_findings() {
  Findings& findings = the<Findings>();
  if (findings.log) return;
  findings.schedule = number_in("PTXRUN_SCHEDULE").value_or(0);
  const std::string log = environment_value("PTXRUN_FINDING_LOG");
  if (!is_sanitizing() && log.empty()) return;
  findings.max_reports = number_in("PTXRUN_MAX_REPORTS").value_or(sanitize::kUsualMaxReports);
  if (!log.empty()) try {
      findings.log.emplace(std::filesystem::path(log));
      findings.is_under_exec = true;
    } catch (const CannotRunHere& error) {
      complain(fmt::format("`ptxrun exec` will not hear of this process's findings: {}", error.what()));
    }
  if (!is_sanitizing()) return;
  if (const std::string file = environment_value("PTXRUN_SUPPRESSIONS"); !file.empty() && (log.empty() || findings.log))
    findings.suppressions.read(file);
  if (!findings.log) findings.log.emplace();
}

void report_finding(sanitize::Report report) {
  add_earlier_launches(report);
  record(sanitize::finding_of(report));
}

void report_finding(Fault fault) {
  fault.launch_site = site_of_launch().launch_site();
  record(sanitize::finding_of(fault));
}

void report_finding(std::string_view fault) {
  const sanitize::Report::Side call = site_of_launch().side("call");
  Finding finding = sanitize::library_fault(fault, call);
  finding.text += fmt::format("  called at {}{}\n", short_path(call.frame.source),
                              call.host_function.empty() ? "" : ", in " + display_name(call.host_function));
  record(std::move(finding));
}

void report_unchecked(std::string_view why) noexcept {
  try {
    prepare_findings();
    if (is_sanitizing()) record(sanitize::unchecked_work(why));
  } catch (const std::exception&) {
    // With no memory even for that, a launch that stays open still fails the run.
    if (auto& log = the<Findings>().log) ++log->open_launches();
  }
}

OpenLaunch::OpenLaunch() {
  Findings& findings = the<Findings>();
  if (findings.log && findings.open_launches++ >= 0) ++findings.log->open_launches();
}

OpenLaunch::~OpenLaunch() {
  Findings& findings = the<Findings>();
  if (findings.log && findings.open_launches-- > 0) --findings.log->open_launches();
}

void end_findings() {
  Findings& findings = the<Findings>();
  if (!findings.log) return;
  // A program may choose to exit while a kernel runs.
  findings.log->open_launches() -= findings.open_launches.exchange(INT64_MIN / 2);
  if (findings.is_under_exec) return;
  const std::string text = sanitize::Summary(findings.log->entries(), findings.suppressions).text(findings.max_reports);
  if (!text.empty()) std::fputs(("ptxrun: " + text).c_str(), stderr);
}

}  // namespace ptxrun::dropin

using namespace ptxrun::dropin;

const char* ptxrunTakeFindings() {
  Findings& findings = the<Findings>();
  at_any_time([&] {
    for (CUcontext context : live_contexts()) {
      let_work_finish(*context);
      flush_printed(*context);
      context->sticky_error = context->unseen_error = CUDA_SUCCESS;
    }
    findings.taken = std::exchange(findings.untaken, {}).text(findings.max_reports);
  });
  return findings.taken.c_str();
}
