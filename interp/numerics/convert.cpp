#include "interp/numerics/convert.h"

#include "interp/numerics/float_unit.h"
#include "interp/numerics/soft_float.h"

namespace ptxrun::numerics {
namespace {

/// .ftz applies only to the f32 side of a conversion.
uint64_t input(uint64_t a, const Conversion& how) {
  a &= low_bits(how.from.width());
  return how.flush && how.from == kF32 ? kF32.flush(a) : a;
}

/// Conversions that pass through the f64 unit keep the sign and the top of the payload.
uint64_t carry_nan(Format to, Format from, uint64_t a) {
  const uint64_t payload = (a << (64 - from.fraction_bits)) >> (64 - to.fraction_bits);
  return (from.is_negative(a) ? to.sign_bit() : 0) | to.infinity() | to.quiet_bit() | payload;
}

uint64_t convert_nan(uint64_t a, const Conversion& how) {
  // An f32 is flushed by an instruction of its own, which loses the payload.
  if (how.to == kF64 && how.flush) return carry_nan(kF64, kF32, kF32.canonical_nan());
  if (how.to == kF64 || how.from == kF64) return carry_nan(how.to, how.from, a);
  if (how.to == kF32 && how.from == kBf16 && !how.flush) return a << 16;
  return how.to.canonical_nan();
}

uint64_t clamp(uint64_t result, const Conversion& how) {
  if (how.saturate) return saturate(how.to, result);
  if (how.finite && how.to.magnitude(result) > how.to.greatest()) result = how.to.sign(result) | how.to.greatest();
  return how.relu ? relu(how.to, result) : result;
}

}  // namespace

uint64_t saturate_integer(uint64_t a, Conversion how) { return how.to_integer.clamp(how.from_integer.value(a)); }

uint64_t float_to_integer(uint64_t a, Conversion how) {
  const IntegerFormat to = how.to_integer;
  a = input(a, how);
  if (!how.from.is_nan(a)) return to.clamp(to_integer(how.from, a, how.rounding));
  return how.from == kF64 || to.width == 64 ? static_cast<uint64_t>(to.value(uint64_t{1} << (to.width - 1))) : 0;
}

uint64_t integer_to_float(uint64_t a, Conversion how) {
  return clamp(from_integer(how.to, how.from_integer.value(a), how.rounding), how);
}

uint64_t float_to_float(uint64_t a, Conversion how) {
  a = input(a, how);
  if (how.from.is_nan(a)) return how.saturate ? 0 : convert_nan(a, how);
  if (how.to_integral) return clamp(round_to_integral(how.to, a, how.rounding), how);
  return clamp(convert(how.to, how.from, a, {how.rounding, how.flush && how.to == kF32}), how);
}

uint64_t float_to_tf32(uint64_t a, Conversion how) {
  constexpr uint32_t kUnused = kF32.fraction_bits - kTf32.fraction_bits;
  return float_to_float(a, how) << kUnused;
}

uint64_t floats_to_pair(uint64_t high, uint64_t low, Conversion how) {
  return float_to_float(high, how) << field_width(how.to) | float_to_float(low, how);
}

uint64_t pair_to_pair(uint64_t a, Conversion how) { return floats_to_pair(a >> field_width(how.from), a, how); }

uint32_t pack_integers(int32_t high, int32_t low, uint32_t rest, Conversion how) {
  const IntegerFormat to = how.to_integer;
  return static_cast<uint32_t>(((uint64_t{rest} << to.width | (to.clamp(high) & to.mask())) << to.width) |
                               (to.clamp(low) & to.mask()));
}

}  // namespace ptxrun::numerics
