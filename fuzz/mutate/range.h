#pragma once

#include <algorithm>
#include <cstdint>

#include "support/bytes.h"

namespace ptxrun::mutate {

/// Bounds on all the values that a register held.
struct Range {
  uint64_t least = UINT64_MAX;
  uint64_t most = 0;
  int64_t least_signed = INT64_MAX;
  int64_t most_signed = INT64_MIN;
  uint64_t always_set = UINT64_MAX;  ///< The bits that every value has.
  uint64_t ever_set = 0;
  // These two leave out the sign bit, as for a float. The first also leaves out zeros.
  uint64_t least_magnitude = UINT64_MAX;
  uint64_t most_magnitude = 0;

  bool is_empty() const { return least > most; }
  bool is_constant() const { return least == most; }

  void add(uint64_t value, uint32_t bits) {
    value &= low_bits(bits);
    least = std::min(least, value);
    most = std::max(most, value);
    least_signed = std::min(least_signed, sign_extend(value, bits));
    most_signed = std::max(most_signed, sign_extend(value, bits));
    always_set &= value;
    ever_set |= value;
    const uint64_t magnitude = value & low_bits(bits - 1);
    if (magnitude != 0) least_magnitude = std::min(least_magnitude, magnitude);
    most_magnitude = std::max(most_magnitude, magnitude);
  }
};

}  // namespace ptxrun::mutate
