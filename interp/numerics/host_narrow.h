// f16 and bf16 arithmetic that rounds to nearest, by way of the host's f32. It gives the bits of float_unit.h.
#pragma once

#include "interp/numerics/host_convert.h"

namespace ptxrun::numerics::host {

/// Rounding twice is harmless unless the first rounding lands on a tie of the second. A sum or product of two numbers
/// this narrow does that only if it is exact.
template <Format Narrow, bool IsFused>
Speculative<uint32_t> rounded_again(float result) {
  constexpr uint32_t kTie = 1 << (kF32.fraction_bits - Narrow.fraction_bits - 1);
  constexpr float kLeastNormal = Narrow == kF16 ? 0x1p-14F : 0x1p-126F;
  const bool is_tie = (std::bit_cast<uint32_t>(result) & (2 * kTie - 1)) == kTie;
  const bool is_tiny = (result != 0) & (std::fabs(result) < kLeastNormal);
  return {narrowed<Narrow>(result), (IsFused & is_tie) | ((IsFused || Narrow == kBf16) & is_tiny)};
}

/// `function` takes floats.
template <Format Narrow, bool IsPair, class Function, class... Operands>
Speculative<uint32_t> on_narrow(const Function& function, Operands... operands) {
  constexpr bool kIsFused = sizeof...(Operands) == 3;
  const auto low = rounded_again<Narrow, kIsFused>(function(widened<Narrow>(operands)...));
  if constexpr (!IsPair) return low;
  const auto high = rounded_again<Narrow, kIsFused>(function(widened<Narrow>(operands >> 16)...));
  return {high.value << 16 | low.value, (high.is_unsure | low.is_unsure) != 0};
}

template <Format Narrow, bool IsPair, class Operation>
Speculative<uint32_t> narrow_binary(uint32_t a, uint32_t b) {
  return on_narrow<Narrow, IsPair>(Operation(), a, b);
}
template <Format Narrow, bool IsPair>
Speculative<uint32_t> narrow_multiply_add(uint32_t a, uint32_t b, uint32_t c) {
  return on_narrow<Narrow, IsPair>([](float x, float y, float z) { return std::fma(x, y, z); }, a, b, c);
}

}  // namespace ptxrun::numerics::host
