#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace ptxrun {

/// "-" is standard input. Throws BadInput.
std::string read_file(const std::filesystem::path& path);
/// Replaces the file only once the new one is complete. Throws BadInput.
void write_file(const std::filesystem::path& path, std::string_view content);

}  // namespace ptxrun
