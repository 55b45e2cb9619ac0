#pragma once

#include "cli/cases.h"
#include "cli/sanitizer_output.h"
#include "interp/finding_log.h"
#include "interp/report_json.h"
#include "interp/sanitize/sanitizer.h"

namespace ptxrun::cli {

/// The sanitizer's part in `ptxrun run`. The command runs the first schedule itself, and shows its results.
class SanitizedLaunch {
 public:
  /// Throws BadInput.
  SanitizedLaunch(const Flags& flags, const Launch& launch);

  /// Returns the observers for the next schedule.
  std::vector<machine::Observer*> start_schedule();
  /// Takes the options and the outcome of the first schedule. Returns the keys to add to the command's JSON.
  Json run_other_schedules(InterpreterOptions options, const Outcome& first);
  /// Reports and faults, of all the schedules so far.
  std::vector<sanitize::Finding> findings() const { return log_.entries(); }
  ExitStatus finish();

 private:
  /// Returns the text to show.
  std::string add(sanitize::Finding finding);
  /// Returns the text to show for its fault.
  std::string end_schedule(const Outcome& outcome);
  void mention_difference(const Outcome& first, const Outcome& other);

  const Flags& flags_;
  const Launch& launch_;
  std::optional<Launch> unchanged_;  ///< The first schedule works in the launch's own buffers.
  SanitizerOutput output_;
  sanitize::FindingLog log_;
  std::optional<sanitize::Sanitizer> sanitizer_;
  uint64_t schedules_ = 0;  ///< How many have started.
  bool has_mentioned_difference_ = false;
  std::optional<InteractiveRun> interactive_;
};

}  // namespace ptxrun::cli
