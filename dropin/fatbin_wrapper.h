#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

namespace ptxrun::dropin {

/// What the runtime passes to the driver in place of a fatbin.
struct FatbinWrapper {
  static constexpr std::string_view kMagic = "\xB1\x43\x62\x46";
  static constexpr uint32_t kOfLinkedCode = 2;

  uint32_t magic;
  uint32_t version;
  const void* fatbin;
  const void* const* linked_fatbins;  ///< Ends with null.
};

/// Reads no further than the first byte that differs, so it is safe on the shortest text.
inline bool begins_with(const void* start, std::string_view prefix) {
  return std::strncmp(static_cast<const char*>(start), prefix.data(), prefix.size()) == 0;
}

}  // namespace ptxrun::dropin
