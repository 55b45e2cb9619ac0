// Opens a launch for the debugger, also from the files that diff, record, reduce and fuzz write.
#pragma once

#include "cli/commands.h"
#include "debug/finding.h"
#include "interp/interpreter.h"

namespace ptxrun::cli {

struct DebugLaunch {
  Launch launch;
  InterpreterOptions options;
  std::vector<std::string> print;
  std::optional<debug::Finding> finding;
};

/// The inputs may also be a folder, a recording, a reducer's README.md, or the saved output of diff.
DebugLaunch open_for_debugging(const Flags& flags);

}  // namespace ptxrun::cli
