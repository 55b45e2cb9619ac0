// cvt.rna.tf32.f32, which the compiler makes of integer instructions.
#pragma once

#include "interp/numerics/float_format.h"

namespace ptxrun::numerics {

/// A NaN's payload is cut short, and .satfinite then steps it down like an infinity. What is left may be no NaN, and
/// stays so if it `LosesNans`: see isa::Departure::kTf32Nan.
template <bool Finite, bool LosesNans>
uint32_t round_away_to_tf32(uint32_t a) {
  constexpr uint32_t kUlp = 1U << (kF32.fraction_bits - kTf32.fraction_bits);
  constexpr auto kInfinity = static_cast<uint32_t>(kF32.infinity());
  constexpr auto kMagnitude = static_cast<uint32_t>(kF32.sign_bit() - 1);
  uint32_t result = ((a & kMagnitude) < kInfinity ? a + kUlp / 2 : a) & -kUlp;
  if (Finite) result -= (result & kMagnitude) >= kInfinity ? kUlp : 0;
  const bool has_lost_nan = (a & kMagnitude) > kInfinity && (result & kMagnitude) <= kInfinity;
  return !LosesNans && has_lost_nan ? kMagnitude & -kUlp : result;
}

}  // namespace ptxrun::numerics
