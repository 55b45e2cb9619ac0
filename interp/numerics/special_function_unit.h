// The hardware's special function unit (MUFU in SASS), on the bits of an f32: it reduces the argument, interpolates,
// and truncates. Except in tanh, subnormal arguments and results are zeros.
//
// Each function interpolates before it looks at special cases, and has no branch, so that lane loops vectorize.
#pragma once

#include <algorithm>
#include <bit>

#include "interp/numerics/float_format.h"
#include "interp/numerics/interpolator_tables.h"

namespace ptxrun::numerics::sfu {

constexpr uint32_t kFractionBits = kF32.fraction_bits;
constexpr uint32_t kFraction = low_bits(kFractionBits);
constexpr uint32_t kSign = kF32.sign_bit();
constexpr uint32_t kLeastNormal = kF32.least_normal();
constexpr uint32_t kOne = kF32.one();
constexpr uint32_t kInfinity = kF32.infinity();
constexpr uint32_t kNan = kF32.canonical_nan();

constexpr uint32_t magnitude(uint32_t a) { return a & ~kSign; }
constexpr uint32_t power_of_two(int exponent) { return kOne + (static_cast<uint32_t>(exponent) << kFractionBits); }
constexpr int exponent_of(uint32_t a) { return static_cast<int>(magnitude(a) >> kFractionBits) - kF32.bias(); }
constexpr bool is_tiny(uint32_t a) { return magnitude(a) < kLeastNormal; }

/// Stands in for `?:`, which a compiler would turn into a branch around the table lookup.
constexpr uint32_t select(bool condition, uint32_t chosen, uint32_t other) {
  return other ^ ((chosen ^ other) & -static_cast<uint32_t>(condition));
}

constexpr uint32_t flush(uint32_t a) { return select(is_tiny(a), a & kSign, a); }

constexpr double keep_fraction_bits(double value, uint32_t count) {
  return std::bit_cast<double>(std::bit_cast<uint64_t>(value) & ~low_bits(kF64.fraction_bits - count));
}

/// To f32, toward zero unless the result is subnormal.
constexpr uint32_t truncate(double value) {
  return std::bit_cast<uint32_t>(static_cast<float>(keep_fraction_bits(value, kFractionBits)));
}

/// The bits must stay those of a normal number.
constexpr uint32_t scale(uint32_t a, int exponent) { return a + (static_cast<uint32_t>(exponent) << kFractionBits); }

/// The low 32 bits of |a| * 2^fraction_bits, truncated.
constexpr uint32_t to_fixed_point(uint32_t a, int fraction_bits) {
  const uint32_t significand = (a & kFraction) | kLeastNormal;
  const uint32_t left = exponent_of(a) + fraction_bits - kFractionBits;
  const uint32_t right = -left;
  // Two comparisons here would become a branch.
  const auto ones_if_below_32 = [](uint32_t shift) { return -((shift / 32 - 1) >> 31); };
  return (significand << left % 32 & ones_if_below_32(left)) | (significand >> right % 32 & ones_if_below_32(right));
}

/// The roots' tables cover [1, 4): the exponent's parity, then the fraction.
constexpr uint32_t root_argument(uint32_t a) { return (a - kOne) & (kLeastNormal | kFraction); }

constexpr uint32_t reciprocal(uint32_t a) {
  uint32_t result = scale(truncate(interpolate(kReciprocalTable, (a & kFraction) << 1)), -exponent_of(a));
  result = select(magnitude(a) > power_of_two(126), 0, result);
  result = select(is_tiny(a), kInfinity, result);
  return select(magnitude(a) > kInfinity, kNan, result | (a & kSign));
}

constexpr uint32_t square_root(uint32_t a) {
  uint32_t result = scale(truncate(interpolate(kSquareRootTable, root_argument(a))), exponent_of(a) >> 1);
  result = select(a == kInfinity, kInfinity, result);
  result = select(a > kInfinity, kNan, result);
  return select(is_tiny(a), a & kSign, result);
}

constexpr uint32_t reciprocal_root(uint32_t a) {
  uint32_t result = truncate(interpolate(kReciprocalRootTable, root_argument(a)));
  result = scale(select(root_argument(a) == 0, kOne, result), -(exponent_of(a) >> 1));
  result = select(a == kInfinity, 0, result);
  result = select(a > kInfinity, kNan, result);
  return select(is_tiny(a), (a & kSign) | kInfinity, result);
}

constexpr uint32_t log2(uint32_t a) {
  // The adder keeps 36 bits of fraction, and negates in ones' complement.
  const double fraction = keep_fraction_bits(1 + interpolate(kLog2Table, a & kFraction), 36) - 1;
  const auto is_negative = static_cast<int>((a - kOne) >> 31);
  uint32_t result = truncate(exponent_of(a) + fraction + is_negative * 0x1p-36);
  result = select(a == kOne, 0, result);
  result = select(a == kInfinity, kInfinity, result);
  result = select(a > kInfinity, kNan, result);
  return select(is_tiny(a), kSign | kInfinity, result);
}

constexpr uint32_t exp2(uint32_t a) {
  const bool is_negative = a >= kSign;
  const uint32_t size = to_fixed_point(a, kFractionBits);
  // Only whole numbers are negated exactly; the rest in ones' complement.
  const uint32_t fixed = select(is_negative, select((size & kFraction) == 0, -size, ~size), size);
  const int whole = static_cast<int32_t>(fixed) >> kFractionBits;
  uint32_t result = scale(truncate(interpolate(kExp2Table, fixed & kFraction)), whole);
  result = select(whole < 1 - kF32.bias(), 0, result);
  result = select(magnitude(a) >= power_of_two(7), select(is_negative, 0, kInfinity), result);
  return select(magnitude(a) > kInfinity, kNan, result);
}

/// An angle is in turns, with this many bits of fraction: the quadrant, then the table's argument.
constexpr int kAngleBits = kFractionBits + 2;
constexpr uint32_t kQuarterTurn = 1 << kFractionBits;

constexpr uint32_t sine_of_angle(uint32_t angle) {
  const uint32_t mirrored = select((angle & kQuarterTurn) != 0, ~angle, angle);
  return truncate(interpolate(kSineTable, mirrored & kFraction)) | select((angle & 2 * kQuarterTurn) != 0, kSign, 0);
}

constexpr uint32_t sine(uint32_t turns) {
  return select(magnitude(turns) >= kInfinity, kNan,
                sine_of_angle(to_fixed_point(turns, kAngleBits)) ^ (turns & kSign));
}

constexpr uint32_t cosine(uint32_t turns) {
  return select(magnitude(turns) >= kInfinity, kNan, sine_of_angle(to_fixed_point(turns, kAngleBits) + kQuarterTurn));
}

/// The table's argument where each of tanh's binades starts.
constexpr auto kTanhStarts = [] {
  std::array<uint32_t, kTanhSegmentBits.size()> starts{};
  for (size_t i = 1; i < starts.size(); ++i) starts[i] = starts[i - 1] + (1 << (kOffsetBits + kTanhSegmentBits[i - 1]));
  return starts;
}();

constexpr uint32_t tanh(uint32_t a) {
  constexpr int kBinades = kTanhSegmentBits.size();
  const int binade = exponent_of(a) - kTanhLeastExponent;
  const int nearest = std::clamp(binade, 0, kBinades - 1);
  const uint32_t within = (a & kFraction) >> (kFractionBits - kOffsetBits - kTanhSegmentBits[nearest]);
  uint32_t result = truncate(interpolate(kTanhTable, kTanhStarts[nearest] + within));
  result = select(binade < 0, a, select(binade >= kBinades, kOne, result));
  return select(magnitude(a) > kInfinity, kNan, result | (a & kSign));
}

}  // namespace ptxrun::numerics::sfu
