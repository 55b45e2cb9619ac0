// The .approx functions and div.full: what the driver's compiler puts around the special function unit.
// Like host_float.h, the f32 forms need the host in its default environment. `Flush` is .ftz.
#pragma once

#include <numbers>

#include "interp/numerics/host_convert.h"
#include "interp/numerics/special_function_unit.h"

namespace ptxrun::numerics::approximate {

/// Makes any subnormal number normal.
constexpr int kSubnormalShift = 24;

/// 2^exponent if `condition`, and otherwise 1.
constexpr uint32_t factor_if(bool condition, int exponent) {
  return sfu::select(condition, sfu::power_of_two(exponent), sfu::kOne);
}

/// The unit would flush the reciprocal.
constexpr bool is_huge(uint32_t a) { return sfu::magnitude(a) > sfu::power_of_two(126); }

/// A product for the unit, to which all NaNs are alike. Patching them would put a branch before its table lookup.
inline uint32_t prescale(uint32_t a, uint32_t factor) {
  return std::bit_cast<uint32_t>(host::real(a) * host::real(factor));
}

/// mul.f32, or mul.ftz.f32.
template <bool Flush>
uint32_t multiply(uint32_t a, uint32_t b) {
  if constexpr (!Flush) return host::multiply(a, b);
  // Doubled, a product just below the least normal number rounds as if the exponent had no limit.
  const double exact = static_cast<double>(host::real(sfu::flush(a))) * host::real(sfu::flush(b));
  const bool is_tiny = std::fabs(static_cast<float>(2 * exact)) < 0x1p-125F;
  const auto rounded = std::bit_cast<uint32_t>(static_cast<float>(exact));
  return sfu::select(sfu::magnitude(rounded) > sfu::kInfinity, sfu::kNan,
                     sfu::select(is_tiny, rounded & sfu::kSign, rounded));
}

template <bool Flush>
uint32_t reciprocal(uint32_t a) {
  if constexpr (Flush) return sfu::reciprocal(a);
  const uint32_t factor = sfu::select(is_huge(a), sfu::power_of_two(-2), factor_if(sfu::is_tiny(a), kSubnormalShift));
  return host::multiply(sfu::reciprocal(prescale(a, factor)), factor);
}

inline uint32_t normalize(uint32_t a) { return prescale(a, factor_if(sfu::is_tiny(a), kSubnormalShift)); }

template <bool Flush>
uint32_t square_root(uint32_t a) {
  if constexpr (Flush) return sfu::square_root(a);
  return host::multiply(sfu::square_root(normalize(a)), factor_if(sfu::is_tiny(a), -kSubnormalShift / 2));
}

template <bool Flush>
uint32_t reciprocal_root(uint32_t a) {
  if constexpr (Flush) return sfu::reciprocal_root(a);
  return host::multiply(sfu::reciprocal_root(normalize(a)), factor_if(sfu::is_tiny(a), kSubnormalShift / 2));
}

template <bool Flush>
uint32_t log2(uint32_t a) {
  if constexpr (Flush) return sfu::log2(a);
  return host::subtract(sfu::log2(normalize(a)), sfu::select(sfu::is_tiny(a), host::f32_from(kSubnormalShift), 0));
}

template <bool Flush>
uint32_t exp2(uint32_t a) {
  if constexpr (Flush) return sfu::exp2(a);
  // A subnormal result is the square of a normal one.
  const bool underflows = host::real(a) < -126;
  const uint32_t power = sfu::exp2(sfu::select(underflows, sfu::scale(a, -1), a));
  return host::multiply(power, sfu::select(underflows, power, sfu::kOne));
}

/// 1 / 2π as an f32.
constexpr float kTurnsPerRadian = std::numbers::inv_pi_v<float> / 2;

/// mul.rz.f32. A subnormal product may round otherwise, but the unit reads it as zero.
inline uint32_t to_turns(uint32_t radians) {
  return sfu::truncate(static_cast<double>(host::real(radians)) * kTurnsPerRadian);
}
inline uint32_t sine(uint32_t a) { return sfu::sine(to_turns(a)); }
inline uint32_t cosine(uint32_t a) { return sfu::cosine(to_turns(a)); }

/// div.approx, or div.full: a times the reciprocal of b, once both are scaled to bring b into the unit's range.
template <bool Flush, bool FullRange>
uint32_t divide(uint32_t a, uint32_t b) {
  const uint32_t factor = sfu::select(FullRange && is_huge(b), sfu::power_of_two(-2),
                                      factor_if(!Flush && sfu::is_tiny(b), kSubnormalShift));
  if constexpr (Flush && !FullRange) return multiply<Flush>(a, sfu::reciprocal(b));
  return multiply<Flush>(multiply<Flush>(a, factor), sfu::reciprocal(prescale(b, factor)));
}

// On f16 and bf16, alone or in pairs.
uint64_t narrow_exp2(uint64_t a, FloatMode mode);
uint64_t narrow_tanh(uint64_t a, FloatMode mode);

// On f64. The .ftz forms read and write only the upper word.
uint64_t upper_reciprocal(uint64_t a);
uint64_t upper_reciprocal_root(uint64_t a);
uint64_t refined_reciprocal_root(uint64_t a);

}  // namespace ptxrun::numerics::approximate
