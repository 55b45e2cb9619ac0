#include "interp/numerics/float_unit.h"

#include <initializer_list>
#include <utility>

#include "interp/numerics/soft_float.h"

namespace ptxrun::numerics {
namespace {

/// What an out-of-bounds tensor copy fills with, in either 16-bit format.
constexpr uint64_t kOutOfBoundsNan = 0x7FF7;

Fit fit_of(FloatMode mode) { return {mode.rounding, mode.flush}; }

/// Only f64 carries a NaN's payload through: that of the first NaN in `by_priority`.
uint64_t finish(FloatMode mode, uint64_t result, std::initializer_list<uint64_t> by_priority) {
  if (mode.saturate) return saturate(mode.format, result);
  if (mode.relu) return relu(mode.format, result);
  if (!mode.format.is_nan(result)) return result;
  if (mode.format != kF64) return mode.format.canonical_nan();
  for (const uint64_t operand : by_priority) {
    if (kF64.is_nan(operand)) return operand | kF64.quiet_bit();
  }
  return kInvalidF64;
}

/// Orders all numbers, with -0 below +0.
int64_t rank(Format format, uint64_t a) {
  const auto magnitude = static_cast<int64_t>(format.magnitude(a));
  return format.is_negative(a) ? ~magnitude : magnitude;
}

uint64_t extreme(uint64_t first, uint64_t second, FloatMode mode, bool greater) {
  const Format format = mode.format;
  return for_each_element(
      mode,
      [&](uint64_t a, uint64_t b) {
        if (mode.keep_nan ? format.is_nan(a) || format.is_nan(b) : format.is_nan(a) && format.is_nan(b)) {
          return finish(mode, format.canonical_nan(), {b, a});
        }
        const uint64_t x = mode.xor_sign ? format.magnitude(a) : a;
        const uint64_t y = mode.xor_sign ? format.magnitude(b) : b;
        const bool takes_x = format.is_nan(y) || (!format.is_nan(x) && (rank(format, x) > rank(format, y)) == greater);
        return (takes_x ? x : y) | (mode.xor_sign ? format.sign(a ^ b) : 0);
      },
      first, second);
}

}  // namespace

uint64_t float_add(uint64_t a, uint64_t b, FloatMode mode) {
  return for_each_element(
      mode, [&](uint64_t x, uint64_t y) { return finish(mode, add(mode.format, x, y, fit_of(mode)), {y, x}); }, a, b);
}

uint64_t float_subtract(uint64_t a, uint64_t b, FloatMode mode) {
  return for_each_element(
      mode,
      [&](uint64_t x, uint64_t y) {
        return finish(mode, add(mode.format, x, y ^ mode.format.sign_bit(), fit_of(mode)), {y, x});
      },
      a, b);
}

uint64_t float_multiply(uint64_t a, uint64_t b, FloatMode mode) {
  return for_each_element(
      mode, [&](uint64_t x, uint64_t y) { return finish(mode, multiply(mode.format, x, y, fit_of(mode)), {y, x}); }, a,
      b);
}

uint64_t float_multiply_add(uint64_t a, uint64_t b, uint64_t c, FloatMode mode) {
  return for_each_element(
      mode,
      [&](uint64_t x, uint64_t y, uint64_t z) -> uint64_t {
        if (mode.zero_if_out_of_bounds &&
            (mode.format.magnitude(x) == kOutOfBoundsNan || mode.format.magnitude(y) == kOutOfBoundsNan))
          return 0;
        return finish(mode, multiply_add(mode.format, x, y, z, fit_of(mode)), {y, z, x});
      },
      a, b, c);
}

uint64_t bf16_directed_multiply_add(uint64_t a, uint64_t b, uint64_t c, FloatMode mode) {
  const Rounding directed = std::exchange(mode.rounding, Rounding::kNearestEven);
  if (mode.packed) return float_multiply_add(a, b, c, mode);
  // The driver reads the operands as f16, rounds as asked in f32, and then to nearest in f16.
  const auto widen = [](uint64_t half) { return convert(kF32, kF16, half & low_bits(16), {}); };
  return convert(kF16, kF32, multiply_add(kF32, widen(a), widen(b), widen(c), directed), {});
}

uint64_t float_divide(uint64_t a, uint64_t b, FloatMode mode) {
  return for_each_element(
      mode, [&](uint64_t x, uint64_t y) { return finish(mode, divide(mode.format, x, y, fit_of(mode)), {x, y}); }, a,
      b);
}

uint64_t float_reciprocal(uint64_t a, FloatMode mode) { return float_divide(mode.format.one(), a, mode); }

uint64_t float_square_root(uint64_t a, FloatMode mode) {
  return for_each_element(
      mode, [&](uint64_t x) { return finish(mode, square_root(mode.format, x, fit_of(mode)), {x}); }, a);
}

uint64_t float_negate(uint64_t a, FloatMode mode) {
  return for_each_element(mode, [&](uint64_t x) { return finish(mode, x ^ mode.format.sign_bit(), {x}); }, a);
}

uint64_t float_absolute(uint64_t a, FloatMode mode) {
  return for_each_element(mode, [&](uint64_t x) { return finish(mode, mode.format.magnitude(x), {x}); }, a);
}

uint64_t float_minimum(uint64_t a, uint64_t b, FloatMode mode) { return extreme(a, b, mode, false); }
uint64_t float_maximum(uint64_t a, uint64_t b, FloatMode mode) { return extreme(a, b, mode, true); }

uint64_t float_copy_sign(uint64_t sign, uint64_t magnitude, FloatMode mode) {
  return mode.format.sign(sign) | mode.format.magnitude(magnitude);
}

bool is_in_class(Format format, uint64_t a, FloatClass wanted) {
  const bool is_finite = !format.is_nan(a) && !format.is_infinite(a);
  switch (wanted) {
    case FloatClass::kFinite: return is_finite;
    case FloatClass::kInfinite: return format.is_infinite(a);
    case FloatClass::kNumber: return !format.is_nan(a);
    case FloatClass::kNotANumber: return format.is_nan(a);
    case FloatClass::kNormal: return is_finite && !format.is_subnormal(a);  // Zero counts as normal.
    case FloatClass::kSubnormal: break;
  }
  return format.is_subnormal(a);
}

}  // namespace ptxrun::numerics
