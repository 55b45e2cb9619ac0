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

/// Moves a number to another format, and multiplies it by 2^shift. Truncates and flushes; must not overflow.
constexpr uint64_t repack(Format to, Format from, uint64_t a, int shift) {
  if (from.is_nan(a)) return to.canonical_nan();
  const uint64_t sign = from.is_negative(a) ? to.sign_bit() : 0;
  if (from.is_infinite(a)) return sign | to.infinity();
  const auto field = static_cast<int>(from.magnitude(a) >> from.fraction_bits);
  const int new_field = field - from.bias() + to.bias() + shift;
  if (field == 0 || new_field <= 0) return sign;
  const uint64_t fraction = (a & low_bits(from.fraction_bits)) << to.fraction_bits >> from.fraction_bits;
  return sign | static_cast<uint64_t>(new_field) << to.fraction_bits | fraction;
}

/// For a unit whose result halves when its argument grows by `Binades`, which is 1 or 2.
template <auto Unit, int Binades>
[[gnu::flatten]] uint64_t on_upper_word(uint64_t a) {
  const uint64_t upper = a >> 32;
  const int exponent = static_cast<int>(kUpper.magnitude(upper) >> kUpper.fraction_bits) - kUpper.bias();
  const int halvings = exponent >> (Binades - 1);
  const auto near_one = static_cast<uint32_t>(repack(kF32, kUpper, upper, -halvings * Binades));
  return repack(kUpper, kF32, Unit(near_one), -halvings) << 32;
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

uint64_t upper_reciprocal(uint64_t a) { return on_upper_word<sfu::reciprocal, 1>(a); }
uint64_t upper_reciprocal_root(uint64_t a) { return on_upper_word<sfu::reciprocal_root, 2>(a); }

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
