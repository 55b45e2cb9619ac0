#pragma once

#include <cstdlib>
#include <filesystem>

namespace ptxrun {

/// ptxrun's folder in the cache of the XDG Base Directory Specification; empty if there is none. It may not exist yet.
inline std::filesystem::path cache_folder() {
  for (const auto& [variable, below] : {std::pair("XDG_CACHE_HOME", "ptxrun"), {"HOME", ".cache/ptxrun"}}) {
    if (const char* const folder = std::getenv(variable); folder != nullptr && *folder == '/')
      return std::filesystem::path(folder) / below;
  }
  return {};
}

}  // namespace ptxrun
