// The functions that `accuracy` measures instructions against. They come from the host's math library.
#pragma once

#include <array>
#include <cmath>
#include <limits>

#include "interp/isa/mnemonic.h"
#include "interp/numerics/float_value.h"

namespace ptxrun::cli {

static_assert(std::numeric_limits<long double>::digits >= 64, "errors of an f64 are measured in long double");

constexpr std::array kMeasurable = {Opcode::kDiv, Opcode::kRcp, Opcode::kSqrt, Opcode::kRsqrt, Opcode::kSin,
                                    Opcode::kCos, Opcode::kLg2, Opcode::kEx2,  Opcode::kTanh};

inline uint64_t nearest_to(numerics::Format format, double value) {
  if (format == numerics::kF32) return std::bit_cast<uint32_t>(static_cast<float>(value));
  return convert(format, numerics::kF64, std::bit_cast<uint64_t>(value), {});
}

struct TrueValue {
  long double exact = 0;  ///< To within a thousandth of an ulp.
  uint64_t rounded = 0;   ///< To nearest, ties to even.

  /// The gap between the format's numbers on either side. `rounded` must be finite.
  double ulp(numerics::Format format) const {
    const uint64_t nearest = format.magnitude(rounded);
    const uint64_t below = nearest - (nearest == format.greatest() || std::fabs(exact) < value_of(format, nearest));
    return value_of(format, below + 1) - value_of(format, below);
  }
};

namespace detail {

template <class Real>
Real evaluate(Opcode function, Real a, Real b) {
  switch (function) {
    case Opcode::kDiv: return a / b;
    case Opcode::kRcp: return 1 / a;
    case Opcode::kSqrt: return std::sqrt(a);
    case Opcode::kRsqrt: return 1 / std::sqrt(a);
    case Opcode::kSin: return std::sin(a);
    case Opcode::kCos: return std::cos(a);
    case Opcode::kLg2: return std::log2(a);
    case Opcode::kEx2: return std::exp2(a);
    default: return std::tanh(a);
  }
}

/// `estimate` must be finite, and not zero.
inline uint64_t round_estimate(numerics::Format format, long double estimate, numerics::Rounding rounding) {
  int exponent = 0;
  const auto significand = static_cast<uint64_t>(std::ldexp(std::frexp(std::fabs(estimate), &exponent), 64));
  return round_and_pack(format, {estimate < 0, exponent - 64, significand}, rounding);
}

/// A long double is too short to round to an f64, so this compares with the midpoint in integers.
inline uint64_t round_reciprocal_root(double a, long double estimate) {
  const uint64_t below = round_estimate(numerics::kF64, estimate, numerics::Rounding::kTowardZero);
  const auto significand_of = [](double x) {
    int exponent = 0;
    return static_cast<uint64_t>(std::ldexp(std::frexp(x, &exponent), 53));
  };
  const Uint128 midpoint = 2 * significand_of(std::bit_cast<double>(below)) + 1;
  // The product is near a power of two above 2^128, so its low 128 bits are the signed difference.
  return below + (static_cast<Int128>(midpoint * midpoint * significand_of(a)) < 0);
}

}  // namespace detail

/// `function` is in kMeasurable; only div reads `b`. On f64, only the functions that PTX has are correctly rounded.
inline TrueValue true_value(Opcode function, numerics::Format format, double a, double b) {
  const double quick = detail::evaluate(function, a, b);
  TrueValue value{quick, nearest_to(format, quick)};
  if (!std::isfinite(quick)) return value;
  if (format == numerics::kF64) {
    value.exact = detail::evaluate<long double>(function, a, b);
    if (function == Opcode::kRsqrt && quick != 0) value.rounded = detail::round_reciprocal_root(a, value.exact);
    return value;
  }
  // A double is precise enough to round all but the values that are nearly halfway between two numbers.
  constexpr double kNearlyHalf = 0.5 - 0x1p-20;
  if (format.is_infinite(value.rounded) ||
      std::fabs(quick - value_of(format, value.rounded)) / value.ulp(format) < kNearlyHalf)
    return value;
  value.exact = detail::evaluate<long double>(function, a, b);
  value.rounded = detail::round_estimate(format, value.exact, numerics::Rounding::kNearestEven);
  return value;
}

}  // namespace ptxrun::cli
