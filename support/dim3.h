#pragma once

#include <cstdint>
#include <string>

namespace ptxrun {

/// The extent of a grid or block, or a position in one.
struct Dim3 {
  uint32_t x = 1;
  uint32_t y = 1;
  uint32_t z = 1;

  bool operator==(const Dim3&) const = default;
  uint64_t volume() const { return uint64_t{x} * y * z; }
  uint64_t index_of(Dim3 position) const { return (uint64_t{position.z} * y + position.y) * x + position.x; }
  /// The position with this linear index; x varies fastest.
  Dim3 position_of(uint64_t index) const {
    return {static_cast<uint32_t>(index % x), static_cast<uint32_t>(index / x % y),
            static_cast<uint32_t>(index / x / y)};
  }
};

/// Returns the like of "(1,0,0)".
inline std::string coordinates(Dim3 at) {
  return '(' + std::to_string(at.x) + ',' + std::to_string(at.y) + ',' + std::to_string(at.z) + ')';
}

}  // namespace ptxrun
