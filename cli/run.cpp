#include <iostream>

#include "cli/cases.h"
#include "cli/output.h"
#include "cli/saves.h"
#include "cli/tracing.h"
#include "interp/observe/counter.h"
#include "interp/sanitize/sanitizer.h"
#include "support/errors.h"

namespace ptxrun::cli {

ExitStatus run(const Flags& flags) {
  std::vector<NamedCase> cases = cases_of(flags);
  if (cases.size() != 1) throw BadInput("run takes one launch; replay and diff take many");
  Case& described = cases.front().launch;
  if (!flags.save_case.empty()) described.code = read_code(described);
  Launch launch = prepare(described);

  // These flags are checked first, so that an error does not wait for a long run to end.
  for (const std::string& name : described.print) buffer_named(launch, name);
  const Saves saves(flags.save, launch);
  if (!flags.save_case.empty()) write_case(described, flags.save_case, InputFiles::kReferTo);

  InteractiveRun interactive(flags);
  InterpreterOptions& options = interactive.options;
  options = modeling(described.compiler, options);
  options.lowering.cores = flags.cores;
  sanitize::Sanitizer sanitizer;
  sanitizer.reports.on_new = [](const sanitize::Report& report) { std::cerr << to_string(report); };
  if (flags.sanitize) options.observers = sanitizer.observers();
  observe::Counter counter;
  if (flags.stats) options.observers.push_back(&counter);
  std::optional<TraceWriter> trace;
  if (flags.trace.wanted || !flags.trace.file.empty() || !flags.trace.filters.empty())
    options.observers.push_back(&trace.emplace(flags, cases.front()).observer());
  const Outcome outcome = Interpreter(options).run_in_place(launch);
  if (trace) trace->finish();

  const std::vector<sanitize::Report>& reports = sanitizer.reports.all();
  const auto show = [&](const std::vector<NamedValues>& values) {
    Json more = Json::object();
    if (flags.sanitize) more["reports"] = Json::array();
    for (const sanitize::Report& report : reports) more["reports"].push_back(to_json(report));
    if (outcome.finished() && !reports.empty()) more["status"] = "finding";
    if (flags.stats && flags.json) more["stats"] = to_json(counter.statistics());
    const ExitStatus status = show_outcome(flags, outcome, values, more);
    if (flags.stats && !flags.json) std::cout << to_string(counter.statistics());
    return reports.empty() ? status : kFinding;
  };
  if (!outcome.finished()) return show({});
  saves.write(launch, outcome);
  std::vector<NamedValues> shown;
  for (const std::string& name : described.print) {
    const size_t index = buffer_named(launch, name);
    shown.push_back({name, launch.buffers[index].type, outcome.buffers[index]});
  }
  return show(shown);
}

}  // namespace ptxrun::cli
