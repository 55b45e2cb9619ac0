#pragma once

#include "interp/interpreter.h"
#include "interp/observe/tally.h"

namespace ptxrun {

/// Programs, with a tally for each of their kernels that was launched.
struct Measurements {
  std::vector<std::shared_ptr<const ir::Program>> programs;
  std::vector<observe::Tally> tallies;
  std::vector<std::string> problems;  ///< Why some code is missing here.

  /// The tallies must have profiles.
  observe::Profile profile() const;
};

/// Runs the launch and adds it to `measurements`, even if it faults. If it has its `own` buffers, it works in those, as
/// for Interpreter::run_in_place().
Outcome run_measured(const Launch& launch, InterpreterOptions options, bool takes_profile, Measurements& measurements,
                     std::span<Buffer> own = {});

}  // namespace ptxrun
