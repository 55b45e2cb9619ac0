#pragma once

#include "cli/commands.h"
#include "interp/summary.h"
#include "support/output_file.h"

namespace ptxrun::cli {

/// The suppressions of a sanitized run, and the summary and the files that end it.
class SanitizerOutput {
 public:
  /// Throws BadInput now for what could not be read, or could not be written after a long run.
  explicit SanitizerOutput(const Flags& flags);

  const sanitize::Suppressions& suppressions() const { return suppressions_; }
  uint64_t max_reports() const { return flags_.checks.max_reports.value_or(sanitize::kUsualMaxReports); }

  /// `entries` are a FindingLog's, from so many schedules. `program_status` is as waitpid gives it. Returns the status
  /// that the findings call for.
  ExitStatus finish(std::span<const sanitize::Finding> entries, uint64_t schedules, int program_status = 0);

 private:
  const Flags& flags_;
  sanitize::Suppressions suppressions_;
  std::optional<OutputFile> json_;
  std::optional<OutputFile> junit_;
  std::optional<OutputFile> sarif_;
};

}  // namespace ptxrun::cli
