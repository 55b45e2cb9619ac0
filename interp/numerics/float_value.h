#pragma once

#include "interp/numerics/soft_float.h"

namespace ptxrun::numerics {

/// A double holds the values of every format exactly.
inline double value_of(Format format, uint64_t bits) {
  if (format == kF32) return std::bit_cast<float>(static_cast<uint32_t>(bits));
  return std::bit_cast<double>(format == kF64 ? bits : convert(kF64, format, bits, {}));
}

}  // namespace ptxrun::numerics
