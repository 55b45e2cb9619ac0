#include "cli/sanitized_launch.h"

#include <fmt/format.h>

#include <iostream>

#include "cli/finding_json.h"

namespace ptxrun::cli {

SanitizedLaunch::SanitizedLaunch(const Flags& flags, const Launch& launch)
    : flags_(flags), launch_(launch), output_(flags) {
  if (flags.checks.schedules > 1) unchanged_ = launch;
}

std::string SanitizedLaunch::add(sanitize::Finding finding) {
  finding.schedule = flags_.schedule + schedules_ - 1;
  return log_.add(output_.suppressions().applied_to(std::move(finding)), output_.max_reports());
}

std::vector<machine::Observer*> SanitizedLaunch::start_schedule() {
  ++schedules_;
  sanitizer_.emplace(sanitize::Options{.keeps_going = flags_.checks.keeps_going});
  sanitizer_->reports.on_new = [this](const sanitize::Report& report) {
    std::cerr << add(sanitize::finding_of(report));
  };
  return sanitizer_->observers();
}

std::string SanitizedLaunch::end_schedule(const Outcome& outcome) {
  for (const sanitize::Report& repeat : sanitizer_->reports.repeats()) add(sanitize::finding_of(repeat));
  if (!outcome.fault) return "";
  if (outcome.fault->kind == FaultKind::kUnimplemented) return add(sanitize::unchecked_work(outcome.fault->message));
  return add(sanitize::finding_of(*outcome.fault));
}

void SanitizedLaunch::mention_difference(const Outcome& first, const Outcome& other) {
  if (has_mentioned_difference_ || !first.finished() || !other.finished()) return;
  const auto differing = std::ranges::mismatch(first.buffers, other.buffers).in1;
  if (differing == first.buffers.end()) return;
  has_mentioned_difference_ = true;
  std::cerr << fmt::format("ptxrun: buffer '{}' gets other values with --schedule {}\n",
                           launch_.buffers[static_cast<size_t>(differing - first.buffers.begin())].name,
                           flags_.schedule + schedules_ - 1);
}

Json SanitizedLaunch::run_other_schedules(InterpreterOptions options, const Outcome& first) {
  const auto is_interrupted = [](const Outcome& outcome) {
    return outcome.fault && outcome.fault->kind == FaultKind::kInterrupted;
  };
  end_schedule(first);
  options.print = [](std::string_view /*text*/) {};
  for (bool is_stopped = is_interrupted(first); schedules_ < flags_.checks.schedules && !is_stopped;) {
    options.lowering.schedule = flags_.schedule + schedules_;
    options.observers = start_schedule();
    options.supervisor = interactive_.emplace(flags_).options.supervisor;
    const Outcome outcome = Interpreter(options).run(*unchanged_);
    std::cerr << end_schedule(outcome);
    mention_difference(first, outcome);
    is_stopped = is_interrupted(outcome);
  }

  sanitize::Summary summary(log_.entries(), output_.suppressions());
  // The first schedule's fault has a key of its own.
  std::erase_if(summary.found, [&](const sanitize::Finding& finding) {
    return finding.category == sanitize::Finding::Category::kFault && finding.schedule == flags_.schedule;
  });
  Json json = to_json(summary);
  if (first.finished() && !summary.found.empty()) json["status"] = "finding";
  return json;
}

ExitStatus SanitizedLaunch::finish() { return output_.finish(log_.entries(), schedules_); }

}  // namespace ptxrun::cli
