#include "cli/sanitizer_output.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/wait.h>

#include "cli/finding_json.h"
#include "cli/junit.h"
#include "cli/output.h"
#include "cli/sarif.h"
#include "interp/sanitize/places.h"
#include "support/child_process.h"
#include "support/environment.h"
#include "support/errors.h"

namespace ptxrun::cli {
namespace {

using sanitize::Summary;

ExitStatus status_of(const Summary& summary) {
  return !summary.found.empty() ? kFinding : !summary.unchecked.empty() ? kCannotRunHere : kFine;
}

Json json_for_program(const Summary& summary, const Flags& flags, uint64_t schedules, int status) {
  Json json = {{"status", status_of(summary) == kFine && status != 0 ? "program failed" : name_of(status_of(summary))},
               {"command", flags.inputs},
               {"exit_status", WIFEXITED(status) ? Json(WEXITSTATUS(status)) : Json()},
               {"signal", WIFSIGNALED(status) ? Json(WTERMSIG(status)) : Json()},
               {"schedules", schedules}};
  json.update(to_json(summary));
  return json;
}

JunitCase junit_case_for(const Summary::Bug& bug, JunitCase::Result result, uint64_t schedules) {
  return {.name = bug.title() + (bug.kernels.empty() ? "" : ", in " + display_name(bug.kernels.front())),
          .result = result,
          .type = bug.kind,
          .message = result == JunitCase::Result::kSkipped ? "suppressed" : bug.report.message,
          .details = fmt::format("{}  count: {}\n{}", bug.text, bug.report.count,
                                 schedules > 1 ? fmt::format("  repeat it with --schedule {}\n", bug.schedule) : "")};
}

/// The run itself is a case too, so that a clean one has a test that passes, and a crash has one that fails.
std::vector<JunitCase> junit_cases_for(const Summary& summary, const Flags& flags, uint64_t schedules, int status) {
  using enum JunitCase::Result;
  std::vector<JunitCase> cases = {{.name = fmt::to_string(fmt::join(flags.inputs, " ")),
                                   .result = status == 0 ? kPassed : kFailed,
                                   .type = "program failed",
                                   .message = describe_exit(status),
                                   .details = ""}};
  for (const Summary::Bug& bug : summary.found) cases.push_back(junit_case_for(bug, kFailed, schedules));
  for (const Summary::Bug& bug : summary.unchecked) cases.push_back(junit_case_for(bug, kFailed, 1));
  for (const Summary::Bug& bug : summary.suppressed) cases.push_back(junit_case_for(bug, kSkipped, schedules));
  return cases;
}

std::string indented(const Json& json) { return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n'; }

}  // namespace

SanitizerOutput::SanitizerOutput(const Flags& flags) : flags_(flags) {
  const Flags::Checks& checks = flags.checks;
  std::vector<std::string> files = checks.suppressions;
  if (const std::string inherited = environment_value("PTXRUN_SUPPRESSIONS"); files.empty() && !inherited.empty())
    files.push_back(inherited);
  for (const std::string& file : files) {
    if (file != checks.new_suppressions || std::filesystem::exists(file)) suppressions_.read(file);
  }
  if (!checks.new_suppressions.empty()) sanitize::check_suppressions_can_be_added(checks.new_suppressions);
  if (!checks.json.empty()) json_.emplace(checks.json);
  if (!flags.junit.empty()) junit_.emplace(flags.junit);
  if (!checks.sarif.empty()) sarif_.emplace(checks.sarif);
}

ExitStatus SanitizerOutput::finish(std::span<const sanitize::Finding> entries, uint64_t schedules, int program_status) {
  const Summary summary(entries, suppressions_);
  std::cout.flush();
  if (const std::string text = summary.text(max_reports(), schedules); !text.empty()) std::cerr << "ptxrun: " + text;

  // One file that cannot be written does not cost the others.
  bool has_failed = false;
  const auto attempt = [&](const auto& write) {
    try {
      write();
    } catch (const BadInput& error) {
      std::cerr << "ptxrun: " << error.what() << '\n';
      has_failed = true;
    }
  };
  const auto store = [&](OutputFile& file, const std::string& content) {
    attempt([&] { file.write(content), file.commit(); });
  };
  if (json_) store(*json_, indented(json_for_program(summary, flags_, schedules, program_status)));
  if (junit_)
    store(*junit_, junit_report("ptxrun.sanitize", junit_cases_for(summary, flags_, schedules, program_status)));
  if (sarif_) store(*sarif_, indented(sarif_log_of(summary, program_status == 0)));
  if (const std::string& file = flags_.checks.new_suppressions; !file.empty()) {
    attempt([&] {
      const size_t added = sanitize::add_suppressions(file, entries);
      std::cerr << fmt::format("ptxrun: added {} suppression{} to {}\n", added, added == 1 ? "" : "s", file);
    });
  }
  return has_failed ? kBadInput : status_of(summary);
}

}  // namespace ptxrun::cli
