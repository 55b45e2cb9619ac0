// Scaling is done in f64, where it is exact, so that each result is rounded once.
#include "interp/numerics/scaled.h"

#include <algorithm>

#include "interp/numerics/float_value.h"

namespace ptxrun::numerics {
namespace {

constexpr int kScaleBias = 127;
constexpr int kS2f6FractionBits = 6;
constexpr IntegerFormat kS2f6{8, true};

uint64_t widen_to_f64(uint64_t a, Format from) { return convert(kF64, from, a & low_bits(from.width()), {}); }

/// The f64 that is 2^`shift` times the ue8m0 in the low byte.
uint64_t scale_as_f64(uint32_t scale, int shift = 0) {
  if ((scale & 0xFF) == kNanScale) return kF64.canonical_nan();
  return round_and_pack(kF64, {false, static_cast<int>(scale & 0xFF) - kScaleBias + shift, 1}, {});
}

uint64_t narrow_from_f64(uint64_t a, Conversion how) {
  how.from = kF64;
  return kF64.is_nan(a) ? how.to.canonical_nan() : float_to_float(a, how);
}

/// The sign is dropped. There is no zero, so all that is less than 2^-127 gives that, and no infinity, which gives NaN.
uint64_t to_ue8m0(uint64_t a, const Conversion& how) {
  if (how.from.is_nan(a)) return kNanScale;
  const uint64_t wide = kF64.magnitude(widen_to_f64(a, how.from));
  const uint64_t rounded = wide + (how.rounding == Rounding::kUp ? low_bits(kF64.fraction_bits) : 0);
  const int exponent = static_cast<int>(rounded >> kF64.fraction_bits) - kF64.bias() + kScaleBias;
  return static_cast<uint64_t>(std::clamp<int>(exponent, 0, how.finite ? kNanScale - 1 : kNanScale));
}

uint64_t to_s2f6(uint64_t a, uint32_t scale, const Conversion& how) {
  const uint64_t units = divide(kF64, widen_to_f64(a, how.from), scale_as_f64(scale, -kS2f6FractionBits), {});
  if (kF64.is_nan(units)) return static_cast<uint64_t>(kS2f6.greatest());
  return how.relu && kF64.is_negative(units) ? 0 : kS2f6.clamp(to_integer(kF64, units, how.rounding)) & kS2f6.mask();
}

uint64_t from_s2f6(uint64_t a, uint32_t scale, const Conversion& how) {
  const uint64_t units = from_integer(kF64, kS2f6.value(a), Rounding::kNearestEven);
  return narrow_from_f64(multiply(kF64, units, scale_as_f64(scale, -kS2f6FractionBits), {}), how);
}

uint64_t scale_element(uint64_t a, uint32_t scale, const Conversion& how) {
  return narrow_from_f64(multiply(kF64, widen_to_f64(a, how.from), scale_as_f64(scale), {}), how);
}

}  // namespace

uint64_t floats_to_ue8m0x2(uint64_t high, uint64_t low, Conversion how) {
  return to_ue8m0(high, how) << 8 | to_ue8m0(low, how);
}

uint64_t pair_to_ue8m0x2(uint64_t a, Conversion how) { return floats_to_ue8m0x2(a >> how.from.width(), a, how); }

uint64_t ue8m0x2_to_pair(uint32_t scales, Conversion how) {
  return narrow_from_f64(scale_as_f64(scales >> 8), how) << how.to.width() | narrow_from_f64(scale_as_f64(scales), how);
}

uint64_t floats_to_s2f6x2(uint64_t high, uint64_t low, uint32_t scales, Conversion how) {
  return to_s2f6(high, scales >> 8, how) << 8 | to_s2f6(low, scales, how);
}

uint64_t pair_to_s2f6x2(uint64_t a, uint32_t scales, Conversion how) {
  return floats_to_s2f6x2(a >> how.from.width(), a, scales, how);
}

uint64_t s2f6x2_to_pair(uint64_t a, uint32_t scales, Conversion how) {
  return from_s2f6(a >> 8, scales >> 8, how) << how.to.width() | from_s2f6(a, scales, how);
}

uint64_t scaled_pair_to_pair(uint64_t a, uint32_t scales, Conversion how) {
  return scale_element(a >> field_width(how.from), scales >> 8, how) << how.to.width() | scale_element(a, scales, how);
}

}  // namespace ptxrun::numerics
