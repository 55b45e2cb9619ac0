#include "cli/harness.h"

#include <algorithm>

#include "cli/cases.h"
#include "cli/report.h"

namespace ptxrun::cli {

std::vector<NamedValues> Harness::shown_of(const Outcome& outcome) const {
  std::vector<NamedValues> shown;
  shown.reserve(outcome.buffers.size());
  for (size_t i = 0; i < outcome.buffers.size(); ++i) {
    shown.push_back(
        {launch_.buffers[i].name, launch_.buffers[i].type, outcome.buffers[i], std::ranges::count(results_, i) == 0});
  }
  return shown;
}

ExitStatus Harness::run(const Flags& flags, PtxFile& file) {
  append_to(file);
  const InteractiveRun interactive(flags);
  const Outcome outcome = Interpreter(interactive.options).run(launch_);
  return show_outcome(flags, outcome, shown_of(outcome));
}

ExitStatus Harness::cross_check(Gpu& gpu, const Flags& flags, PtxFile& file, const std::string& name) {
  append_to(file);
  verify(launch_);
  Report report(flags, "call");
  const Judgement judgement = Judge(gpu, judge_options_for(flags)).judge(launch_);
  Outcome outcome = judgement.expected;
  outcome.departures.clear();  // The report has them.
  if (!flags.json && outcome.finished()) show_outcome(flags, outcome, shown_of(outcome));
  report.add(name, judgement);
  return report.finish(to_json(outcome, shown_of(outcome)));
}

}  // namespace ptxrun::cli
