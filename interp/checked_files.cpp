#include "interp/checked_files.h"

#include <fmt/format.h>

#include <cstdlib>
#include <fstream>

namespace ptxrun {
namespace {

namespace fs = std::filesystem;

/// As the XDG Base Directory Specification has it.
fs::path cache_home() {
  const auto folder_in = [](const char* variable) {
    const char* const value = std::getenv(variable);
    return fs::path(value != nullptr && *value == '/' ? value : "");
  };
  if (fs::path chosen = folder_in("XDG_CACHE_HOME"); !chosen.empty()) return chosen;
  const fs::path home = folder_in("HOME");
  return home.empty() ? home : home / ".cache";
}

}  // namespace

CheckedFiles::CheckedFiles(std::span<const PtxFile> files) : mark_(cache_home()) {
  if (mark_.empty()) return;
  StableHash hash;
  for (const PtxFile& file : files) {
    hash.add(file.text.size());
    hash.add(std::hash<std::string>()(file.text));
  }
  mark_ /= fmt::format("ptxrun/checked-" PTXRUN_VERSION "/{:016x}", hash.value());
}

bool CheckedFiles::are_known_valid() const {
  std::error_code is_unreadable;
  return fs::exists(mark_, is_unreadable);
}

void CheckedFiles::remember_valid() const {
  std::error_code is_unwritable;
  fs::create_directories(mark_.parent_path(), is_unwritable);
  if (!is_unwritable) std::ofstream(mark_).close();
}

}  // namespace ptxrun
