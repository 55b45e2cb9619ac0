// When two results count as the same.
#pragma once

#include <cmath>

#include "equiv/elements.h"

namespace ptxrun::equiv {

/// How many steps from one float to the next lead from `a` to `b`; the two zeros are one number. Nothing if either is
/// a NaN or an infinity.
inline std::optional<uint64_t> ulps_between(Format format, uint64_t a, uint64_t b) {
  const uint64_t low = std::min(format.magnitude(a), format.magnitude(b));
  const uint64_t high = std::max(format.magnitude(a), format.magnitude(b));
  if (high > format.greatest()) return std::nullopt;
  return format.is_negative(a ^ b) ? high + low : high - low;
}

inline double distance_between(Format format, uint64_t a, uint64_t b) {
  return std::abs(numerics::value_of(format, a) - numerics::value_of(format, b));
}

struct Tolerance {
  enum class Match : uint8_t { kNone, kNans, kWithinUlps, kWithinDistance };

  uint64_t ulps = 0;
  double distance = 0;
  bool tells_nans_apart = false;
  bool ignores_sign_of_zero = false;

  /// Why two floats with different bits agree, if they do.
  Match match(Format format, uint64_t a, uint64_t b) const {
    const std::optional<uint64_t> apart = ulps_between(format, a, b);
    if (!apart) return format.is_nan(a) && format.is_nan(b) && !tells_nans_apart ? Match::kNans : Match::kNone;
    if (*apart == 0 && ulps == 0 && distance == 0 && !ignores_sign_of_zero) return Match::kNone;
    if (*apart <= ulps) return Match::kWithinUlps;
    return distance > 0 && distance_between(format, a, b) <= distance ? Match::kWithinDistance : Match::kNone;
  }
};

}  // namespace ptxrun::equiv
