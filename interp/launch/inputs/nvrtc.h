#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace ptxrun {

/// What diagnostics call the text.
constexpr const char* kNvrtcProgramName = "ptxrun";

/// Loads the library for good, so it is meant for a child process. Writes the diagnostics to standard error, as nvcc
/// does, and returns the PTX, which is empty after an error. Throws CannotRunHere.
std::string compile_with_nvrtc(const std::filesystem::path& library, const std::string& text,
                               std::vector<std::string> flags);

}  // namespace ptxrun
