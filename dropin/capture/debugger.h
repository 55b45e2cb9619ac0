#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace ptxrun::capture {

/// Runs `command` with the case as its last word, on this process's terminal, and waits for it. Meanwhile Ctrl-C is for
/// it alone. Throws CannotRunHere.
void run_debugger(std::vector<std::string> command, const std::filesystem::path& case_file);

}  // namespace ptxrun::capture
