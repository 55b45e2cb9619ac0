#include <iostream>

#include "cli/cases.h"
#include "cli/measuring.h"
#include "cli/output.h"
#include "cli/report_page.h"
#include "cli/sanitized_launch.h"
#include "cli/saves.h"
#include "cli/tracing.h"
#include "support/errors.h"

namespace ptxrun::cli {
namespace {

std::vector<sanitize::Finding> fault_in(const Outcome& outcome) {
  if (!outcome.fault) return {};
  return {sanitize::finding_of(*outcome.fault)};
}

}  // namespace

ExitStatus run(const Flags& flags) {
  std::vector<NamedCase> cases = cases_of(flags);
  if (cases.size() != 1) throw BadInput("run takes one launch; replay and diff take many");
  Case& described = cases.front().launch;
  if (!flags.save_case.empty()) described.code = read_code(described);
  Launch launch = prepare(described);

  // These flags are checked first, so that an error does not wait for a long run to end.
  for (const std::string& name : described.print) buffer_named(launch, name);
  const Saves saves(flags.save, launch);
  std::optional<SanitizedLaunch> checks;
  if (flags.sanitize) checks.emplace(flags, launch);
  if (!flags.save_case.empty()) write_case(described, flags.save_case, InputFiles::kReferTo);

  InteractiveRun interactive(flags);
  InterpreterOptions& options = interactive.options;
  options = modeling(described.compiler, options);
  options.lowering.cores = flags.cores;
  if (checks) options.observers = checks->start_schedule();
  std::optional<TraceWriter> trace;
  if (flags.trace.wanted || !flags.trace.file.empty() || !flags.trace.filters.empty())
    options.observers.push_back(&trace.emplace(flags, cases.front()).observer());
  Measurements measurements;
  const Outcome outcome = wants_counts(flags)
                              ? run_measured(launch, options, wants_profile(flags), measurements, launch.buffers)
                              : Interpreter(options).run_in_place(launch);
  if (trace) trace->finish();

  std::vector<NamedValues> shown;
  if (outcome.finished()) {
    saves.write(launch, outcome);
    for (const std::string& name : described.print) {
      const size_t index = buffer_named(launch, name);
      shown.push_back({name, launch.buffers[index].type, outcome.buffers[index]});
    }
  }
  Json more = checks ? checks->run_other_schedules(options, outcome) : Json::object();
  const observe::Profile profile = wants_profile(flags) ? measurements.profile() : observe::Profile();
  const observe::Statistics statistics =
      flags.stats && !profile.kernels.empty() ? statistics_of(profile.kernels.front()) : observe::Statistics();
  if (flags.stats && flags.json) more["stats"] = to_json(statistics);
  const ExitStatus status = show_outcome(flags, outcome, shown, more);
  if (flags.stats && !flags.json) std::cout << to_string(statistics);
  const ExitStatus verdict = checks ? checks->finish() : status;
  if (!flags.coverage.empty()) write_coverage(flags, measurements);
  if (!flags.report.empty()) write_report_page(flags, profile, checks ? checks->findings() : fault_in(outcome));
  return verdict;
}

}  // namespace ptxrun::cli
