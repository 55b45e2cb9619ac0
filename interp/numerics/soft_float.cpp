#include "interp/numerics/soft_float.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace ptxrun::numerics {
namespace {

int bit_width(Uint128 value) {
  const auto high = static_cast<uint64_t>(value >> 64);
  return high != 0 ? 128 - std::countl_zero(high) : 64 - std::countl_zero(static_cast<uint64_t>(value));
}

/// Shifts right, and sets the lowest bit if any bit that was set is lost.
Uint128 shift_right_sticky(Uint128 value, int count) {
  if (count >= 128) return value != 0 ? 1 : 0;
  const Uint128 kept = value >> count;
  return kept | (kept << count != value ? 1 : 0);
}

/// The magnitude of `value`, rounded to a whole number of units of 2^unit.
Uint128 round_to_unit(const Unrounded& value, int unit, Rounding rounding) {
  const int dropped = unit - value.exponent;
  if (dropped <= 0) return value.significand << -dropped;
  const Uint128 with_two_bits =
      dropped == 1 ? value.significand << 1 : shift_right_sticky(value.significand, dropped - 2);
  const Uint128 whole = with_two_bits >> 2;
  const auto quarters = static_cast<unsigned>(with_two_bits & 3);
  bool up = false;
  switch (rounding) {
    case Rounding::kNearestEven: up = quarters == 3 || (quarters == 2 && (whole & 1) != 0); break;
    case Rounding::kNearestAway: up = quarters >= 2; break;
    case Rounding::kDown: up = quarters != 0 && value.negative; break;
    case Rounding::kUp: up = quarters != 0 && !value.negative; break;
    case Rounding::kTowardZero: break;
  }
  return whole + (up ? 1 : 0);
}

uint64_t signed_as(Format format, bool negative, uint64_t magnitude) {
  return (negative ? format.sign_bit() : 0) | magnitude;
}

uint64_t beyond_range(Format format) { return format.has_infinity ? format.infinity() : format.canonical_nan(); }

uint64_t overflow(Format format, bool negative, Rounding rounding) {
  const bool stays_finite =
      rounding == Rounding::kTowardZero || rounding == (negative ? Rounding::kUp : Rounding::kDown);
  return signed_as(format, negative, stays_finite ? format.greatest() : beyond_range(format));
}

/// Moves the leading bit of a value that is not zero to `position`.
Unrounded normalized(Unrounded value, int position) {
  const int shift = position + 1 - bit_width(value.significand);
  return {value.negative, value.exponent - shift, value.significand << shift};
}

Unrounded product(const Unrounded& a, const Unrounded& b) {
  return {a.negative != b.negative, a.exponent + b.exponent, a.significand * b.significand};
}

Unrounded sum(Unrounded a, Unrounded b, Rounding rounding) {
  const Unrounded zero{a.negative == b.negative ? a.negative : rounding == Rounding::kDown, 0, 0};
  if (a.significand == 0) return b.significand == 0 ? zero : b;
  if (b.significand == 0) return a;
  // Products have at most 106 bits, so bits are lost only when the smaller term cannot cancel the larger.
  constexpr int kLeadingBit = 125;
  a = normalized(a, kLeadingBit);
  b = normalized(b, kLeadingBit);
  if (a.exponent < b.exponent || (a.exponent == b.exponent && a.significand < b.significand)) std::swap(a, b);
  const Uint128 aligned = shift_right_sticky(b.significand, a.exponent - b.exponent);
  a.significand = a.negative == b.negative ? a.significand + aligned : a.significand - aligned;
  return a.significand == 0 ? zero : a;
}

/// The floor of the root, and whether it is exact.
std::pair<Uint128, bool> integer_square_root(Uint128 value) {
  Uint128 root = 0;
  for (Uint128 bit = Uint128{1} << ((bit_width(value) - 1) & ~1); bit != 0; bit >>= 2) {
    const bool fits = value >= root + bit;
    if (fits) value -= root + bit;
    root = (root >> 1) + (fits ? bit : 0);
  }
  return {root, value == 0};
}

}  // namespace

Unrounded unpack(Format format, uint64_t bits) {
  const auto field = static_cast<int>(format.magnitude(bits) >> format.fraction_bits);
  const uint64_t fraction = bits & low_bits(format.fraction_bits);
  return {format.is_negative(bits), std::max(field, 1) - format.bias() - static_cast<int>(format.fraction_bits),
          field == 0 ? fraction : fraction | format.least_normal()};
}

uint64_t round_and_pack(Format format, Unrounded value, Fit fit) {
  if (value.significand == 0) return signed_as(format, value.negative, 0);
  const auto precision = static_cast<int>(format.fraction_bits);
  const int leading = value.exponent + bit_width(value.significand) - 1;
  const int least_exponent = 1 - format.bias();
  if (leading > format.bias() + 1) return overflow(format, value.negative, fit.rounding);
  if (fit.flush && leading < least_exponent) {
    const bool reaches_normal = leading == least_exponent - 1 &&
                                round_to_unit(value, leading - precision, fit.rounding) >> (precision + 1) != 0;
    return signed_as(format, value.negative, reaches_normal ? format.least_normal() : 0);
  }
  const int exponent = std::max(leading, least_exponent);
  // The leading bit adds one to the exponent field, and a carry out of the fraction adds another.
  const uint64_t magnitude = (static_cast<uint64_t>(exponent - least_exponent) << precision) +
                             static_cast<uint64_t>(round_to_unit(value, exponent - precision, fit.rounding));
  if (magnitude > format.greatest()) return overflow(format, value.negative, fit.rounding);
  return signed_as(format, value.negative, magnitude);
}

uint64_t add(Format format, uint64_t a, uint64_t b, Fit fit) { return multiply_add(format, a, format.one(), b, fit); }

uint64_t multiply(Format format, uint64_t a, uint64_t b, Fit fit) {
  return multiply_add(format, a, b, format.sign(a ^ b), fit);
}

uint64_t multiply_add(Format format, uint64_t a, uint64_t b, uint64_t c, Fit fit) {
  if (format.is_nan(a) || format.is_nan(b) || format.is_nan(c)) return format.canonical_nan();
  if (format.is_infinite(a) || format.is_infinite(b)) {
    const uint64_t infinite = format.sign(a ^ b) | format.infinity();
    const bool invalid = format.is_zero(a) || format.is_zero(b) || c == (infinite ^ format.sign_bit());
    return invalid ? format.canonical_nan() : infinite;
  }
  if (format.is_infinite(c)) return c;
  return round_and_pack(format, sum(product(unpack(format, a), unpack(format, b)), unpack(format, c), fit.rounding),
                        fit);
}

uint64_t divide(Format format, uint64_t a, uint64_t b, Fit fit) {
  if (format.is_nan(a) || format.is_nan(b) || (format.is_zero(a) && format.is_zero(b)) ||
      (format.is_infinite(a) && format.is_infinite(b))) {
    return format.canonical_nan();
  }
  if (format.is_infinite(a) || format.is_zero(b)) return format.sign(a ^ b) | format.infinity();
  if (format.is_zero(a) || format.is_infinite(b)) return format.sign(a ^ b);
  const Unrounded dividend = normalized(unpack(format, a), 125);
  const Unrounded divisor = normalized(unpack(format, b), 63);
  const Uint128 quotient = dividend.significand / divisor.significand;
  const bool exact = quotient * divisor.significand == dividend.significand;
  return round_and_pack(
      format, {format.is_negative(a ^ b), dividend.exponent - divisor.exponent, quotient | (exact ? 0 : 1)}, fit);
}

uint64_t square_root(Format format, uint64_t a, Fit fit) {
  if (format.is_zero(a) || a == format.infinity()) return a;
  if (format.is_nan(a) || format.is_negative(a)) return format.canonical_nan();
  const int position = 2 * static_cast<int>(format.fraction_bits) + 6;
  Unrounded square = normalized(unpack(format, a), position);
  if (square.exponent % 2 != 0) square = normalized(square, position + 1);
  const auto [root, exact] = integer_square_root(square.significand);
  return round_and_pack(format, {false, square.exponent / 2, root | (exact ? 0 : 1)}, fit);
}

uint64_t convert(Format to, Format from, uint64_t a, Fit fit) {
  if (from.is_nan(a)) return to.canonical_nan();
  if (from.is_infinite(a)) return signed_as(to, from.is_negative(a), beyond_range(to));
  return round_and_pack(to, unpack(from, a), fit);
}

uint64_t round_to_integral(Format format, uint64_t a, Rounding rounding) {
  if (format.is_nan(a)) return format.canonical_nan();
  if (format.is_infinite(a)) return a;
  const Unrounded value = unpack(format, a);
  if (value.exponent >= 0) return a;
  return round_and_pack(format, {value.negative, 0, round_to_unit(value, 0, rounding)}, rounding);
}

uint64_t from_integer(Format format, Int128 value, Rounding rounding) {
  return round_and_pack(format, {value < 0, 0, static_cast<Uint128>(value < 0 ? -value : value)}, rounding);
}

Int128 to_integer(Format format, uint64_t a, Rounding rounding) {
  constexpr int kLimit = 65;
  const Unrounded value = unpack(format, a);
  const bool is_huge = format.is_infinite(a) || value.exponent + bit_width(value.significand) > kLimit;
  const auto magnitude = static_cast<Int128>(is_huge ? Uint128{1} << kLimit : round_to_unit(value, 0, rounding));
  return value.negative ? -magnitude : magnitude;
}

}  // namespace ptxrun::numerics
