// Floats of any format, as the host's doubles.
#pragma once

#include "interp/numerics/soft_float.h"

namespace ptxrun::numerics {

/// The one NaN of ue8m0, the format of scale factors.
constexpr uint32_t kNanScale = 0xFF;

/// The power must be that of a normal double.
inline double two_to(int64_t power) { return std::bit_cast<double>((power + kF64.bias()) << kF64.fraction_bits); }

/// A double holds the values of every format exactly.
inline double value_of(Format format, uint64_t bits) {
  if (format == kF32) return std::bit_cast<float>(static_cast<uint32_t>(bits));
  return std::bit_cast<double>(format == kF64 ? bits : convert(kF64, format, bits, {}));
}

}  // namespace ptxrun::numerics
