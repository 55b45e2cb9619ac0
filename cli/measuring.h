// --coverage, --stats and --report, which all come from the counts of a run.
#pragma once

#include "cli/commands.h"
#include "interp/measurements.h"
#include "support/temporary_folder.h"

namespace ptxrun::cli {

inline bool wants_profile(const Flags& flags) { return flags.stats || !flags.report.empty(); }
inline bool wants_counts(const Flags& flags) { return wants_profile(flags) || !flags.coverage.empty(); }

/// Writes `flags.coverage`, and says on standard error how much is covered and what is left out. `folder` is where the
/// processes of a program noted their uncompiled functions. Throws BadInput.
void write_coverage(const Flags& flags, const Measurements& measurements, const std::filesystem::path& folder = {});

/// Has the programs that start while it lives count their launches.
class ProgramMeter {
 public:
  /// Throws CannotRunHere.
  explicit ProgramMeter(const Flags& flags);

  /// Programs that start from now on are not counted.
  static void leave_out_later_runs();
  /// Writes the coverage and the statistics, and returns the profile if one was wanted. Throws BadInput.
  observe::Profile finish() const;

 private:
  const Flags& flags_;
  TemporaryFolder folder_;
};

}  // namespace ptxrun::cli
