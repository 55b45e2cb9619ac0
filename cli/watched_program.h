#pragma once

#include <filesystem>

#include "cli/commands.h"

namespace ptxrun::cli {

/// Whether `exec` has anything to do once the program has ended.
bool watches_program(const Flags& flags);

/// Runs the program once for each schedule, and sums up what its processes found and counted. Returns the program's
/// exit status, unless that is 0. A signal that kills the program is raised here too.
ExitStatus run_watched(const Flags& flags, const std::filesystem::path& program);

}  // namespace ptxrun::cli
