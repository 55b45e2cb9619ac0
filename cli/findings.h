// What diff, record, reduce and fuzz leave on disk, as something to debug.
#pragma once

#include "cli/commands.h"
#include "debug/finding.h"
#include "interp/interpreter.h"

namespace ptxrun::cli {

struct Opened {
  Launch launch;
  InterpreterOptions options;
  std::vector<std::string> print;
  std::optional<debug::Finding> finding;
};

/// The flags' one launch. Their inputs may be a folder, a recording, a reducer's README.md, or the saved output of
/// diff.
Opened open_for_debugging(const Flags& flags);

}  // namespace ptxrun::cli
