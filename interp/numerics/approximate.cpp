#include "interp/numerics/approximate.h"

#include "interp/numerics/soft_float.h"

namespace ptxrun::numerics::approximate {
namespace {

/// The upper word of an f64.
constexpr Format kUpper{11, 20};

uint64_t through_f32(uint64_t a, FloatMode mode, uint32_t (*unit)(uint32_t)) {
  return for_each_element(
      mode,
      [&](uint64_t x) {
        const uint64_t wide = unit(static_cast<uint32_t>(convert(kF32, mode.format, x, {})));
        const uint64_t narrow = convert(mode.format, kF32, wide, Rounding::kTowardZero);
        // Unlike .rz, the unit overflows to infinity.
        const bool overflows = sfu::exponent_of(static_cast<uint32_t>(wide)) > mode.format.bias() && !kF32.is_nan(wide);
        return overflows ? mode.format.infinity() : narrow;
      },
      a);
}

/// For a function whose result halves when its argument grows by `binades`, which is 1 or 2.
uint64_t on_upper_word(uint64_t a, int binades, uint32_t (*unit)(uint32_t)) {
  const uint64_t upper = kUpper.flush(a >> 32);
  const bool is_normal = !kUpper.is_zero(upper) && kUpper.magnitude(upper) < kUpper.infinity();
  // Brought near 1, the argument fits an f32.
  const int exponent = static_cast<int>(kUpper.magnitude(upper) >> kUpper.fraction_bits) - kUpper.bias();
  const int periods = is_normal ? exponent >> (binades - 1) : 0;
  const uint64_t reduced = upper - (static_cast<uint64_t>(periods * binades) << kUpper.fraction_bits);
  const uint32_t result = unit(static_cast<uint32_t>(convert(kF32, kUpper, reduced, {})));
  if (!is_normal || kF32.is_nan(result)) return convert(kUpper, kF32, result, {}) << 32;
  Unrounded value = unpack(kF32, result);
  value.exponent -= periods;
  return round_and_pack(kUpper, value, {Rounding::kTowardZero, true}) << 32;
}

/// One step of third order from the unit's estimate.
double refine_reciprocal_root(double x) {
  const double estimate = host::real(upper_reciprocal_root(std::bit_cast<uint64_t>(x)));
  const double error = std::fma(x, -(estimate * estimate), 1);
  return std::fma(std::fma(error, 0.375, 0.5), estimate * error, estimate);
}

}  // namespace

uint64_t narrow_exp2(uint64_t a, FloatMode mode) { return through_f32(a, mode, sfu::exp2); }
uint64_t narrow_tanh(uint64_t a, FloatMode mode) { return through_f32(a, mode, sfu::tanh); }

uint64_t upper_reciprocal(uint64_t a) { return on_upper_word(a, 1, sfu::reciprocal); }
uint64_t upper_reciprocal_root(uint64_t a) { return on_upper_word(a, 2, sfu::reciprocal_root); }

uint64_t refined_reciprocal_root(uint64_t a) {
  if (kF64.is_zero(a)) return a | kF64.infinity();
  if (kF64.is_nan(a)) return a | kF64.quiet_bit();
  if (kF64.is_negative(a)) return kInvalidF64;
  if (kF64.is_infinite(a)) return 0;
  const double x = host::real(a);
  return std::bit_cast<uint64_t>(kF64.is_subnormal(a) ? refine_reciprocal_root(x * 0x1p54) * 0x1p27
                                                      : refine_reciprocal_root(x));
}

}  // namespace ptxrun::numerics::approximate
