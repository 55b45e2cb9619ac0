#pragma once

#include <filesystem>

#include "cli/commands.h"

namespace ptxrun::cli {

/// Runs the program once for each schedule, and sums up what its processes found. Returns the program's exit status,
/// unless that is 0. A signal that kills the program is raised here too.
ExitStatus run_sanitized(const Flags& flags, const std::filesystem::path& program);

}  // namespace ptxrun::cli
