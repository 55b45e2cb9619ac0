// What is known of addresses in the code of the host's program.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace ptxrun::dropin {

struct BinaryPlace {
  std::string path;  ///< Empty for code that was generated at run time.
  uintptr_t offset = 0;
};

/// Unlike dladdr, it does not wait for another thread that is loading a library.
BinaryPlace binary_place_of(const void* address);
/// Whether a library with this in its path has been loaded.
bool has_loaded_library(std::string_view part_of_path);

struct HostFrame {
  std::string symbol;  ///< Empty if the binary is stripped.
  std::string source;  ///< The like of "main.cu:12"; empty without debug information.
};

/// The function at this address, after those that are inlined there. It is never empty.
const std::vector<HostFrame>& host_frames_at(const void* address);

}  // namespace ptxrun::dropin
