// Logic, shifts and bit fields.
#pragma once

#include <bit>

#include "interp/numerics/integer.h"

namespace ptxrun::numerics {

constexpr uint32_t kNotFound = ~uint32_t{0};

template <class T>
T identity(T a) {
  return a;
}
template <class T>
T bit_and(T a, T b) {
  return a & b;
}
template <class T>
T bit_or(T a, T b) {
  return a | b;
}
template <class T>
T bit_xor(T a, T b) {
  return a ^ b;
}
template <class T>
T bit_not(T a) {
  return static_cast<T>(~a);
}
template <class T>
T logical_not(T a) {
  return a == 0 ? 1 : 0;
}

/// Bit i of `table` is the result where a, b and c, as a binary number, are i.
inline uint32_t lookup3(uint32_t a, uint32_t b, uint32_t c, uint32_t table) {
  const auto pick = [](uint32_t by, uint32_t if_set, uint32_t if_clear) { return (by & if_set) | (~by & if_clear); };
  const auto by_c = [&](int row) { return pick(c, -(table >> (row + 1) & 1), -(table >> row & 1)); };
  return pick(a, pick(b, by_c(6), by_c(4)), pick(b, by_c(2), by_c(0)));
}

template <bool Or>
std::pair<uint32_t, bool> lookup3_and_test(uint32_t a, uint32_t b, uint32_t c, uint32_t table, bool q) {
  const uint32_t d = lookup3(a, b, c, table);
  return {d, Or ? d != 0 || q : d != 0 && q};
}

template <class T>
T shift_left(T a, uint32_t count) {
  return count < kBits<T> ? static_cast<T>(a << count) : 0;
}

template <class T>
T shift_right(T a, uint32_t count) {
  const auto shifted = static_cast<T>(a >> std::min(count, kBits<T> - 1));
  return std::is_signed_v<T> || count < kBits<T> ? shifted : 0;
}

template <bool Clamp>
uint32_t limit_count(uint32_t count) {
  return Clamp ? std::min(count, 32U) : count % 32;
}

template <bool Left, bool Clamp>
uint32_t funnel_shift(uint32_t low, uint32_t high, uint32_t count) {
  const uint32_t right = Left ? 32 - limit_count<Clamp>(count) : limit_count<Clamp>(count);
  return shift_right(low, right) | shift_left(high, 32 - right);
}

template <class T>
uint32_t count_ones(T a) {
  return static_cast<uint32_t>(std::popcount(a));
}
template <class T>
uint32_t count_leading_zeros(T a) {
  return static_cast<uint32_t>(std::countl_zero(a));
}

template <class T, bool AsShift>
uint32_t find_leading_bit(T a) {
  const auto significant =
      static_cast<std::make_unsigned_t<T>>(std::is_signed_v<T> && a >> (kBits<T> - 1) != 0 ? ~a : a);
  if (significant == 0) return kNotFound;
  return AsShift ? count_leading_zeros(significant) : kBits<T> - 1 - count_leading_zeros(significant);
}

/// The compiler's routine `Overflows`: see isa::Departure::kFnsLeastOffset.
template <bool Overflows>
uint32_t find_nth_set(uint32_t mask, uint32_t base, int32_t offset) {
  if (offset == 0) return (shift_right(mask, base) & 1) != 0 ? base : kNotFound;
  if (Overflows && offset == std::numeric_limits<int32_t>::min()) return 0;
  auto left = static_cast<uint32_t>(absolute(offset));
  for (uint32_t position = base; position < 32; position += offset > 0 ? 1 : -1U) {
    if ((mask >> position & 1) != 0 && --left == 0) return position;
  }
  return kNotFound;
}

template <class T>
T reverse_bits(T a) {
  for (uint32_t width = 1; width < kBits<T>; width *= 2) {
    const T low_of_each_pair = static_cast<T>(~T{0}) / static_cast<T>((T{1} << width) + 1);
    a = (a >> width & low_of_each_pair) | (a & low_of_each_pair) << width;
  }
  return a;
}

/// Keeps the lowest `width` bits, and extends them as T's sign says.
template <class T>
T extend_from(T a, uint32_t width) {
  const uint32_t spare = kBits<T> - std::min(width, kBits<T>);
  return shift_right(shift_left(a, spare), spare);
}

template <class T, bool Clamp>
T extend(T a, uint32_t width) {
  return extend_from(a, limit_count<Clamp>(width));
}

/// The manual reads one byte of a field's start and length. With isa::Departure::kWideFieldOperands, they are `Whole`.
template <bool Whole>
uint32_t field_operand(uint32_t value) {
  return Whole ? value : value & 0xFF;
}

template <class T, bool Whole = false>
T extract_field(T a, uint32_t start, uint32_t length) {
  return extend_from(shift_right(a, field_operand<Whole>(start)), field_operand<Whole>(length));
}

template <class T, bool Whole = false>
T insert_field(T field, T into, uint32_t start, uint32_t length) {
  const T mask =
      shift_left(extend_from(static_cast<T>(~T{0}), field_operand<Whole>(length)), field_operand<Whole>(start));
  return (into & ~mask) | (shift_left(field, field_operand<Whole>(start)) & mask);
}

template <bool Clamp>
uint32_t bit_mask(uint32_t start, uint32_t width) {
  return shift_left(extend_from(~uint32_t{0}, limit_count<Clamp>(width)), limit_count<Clamp>(start));
}

/// Each nibble of `selector` picks one of the eight bytes, or its sign.
inline uint32_t permute(uint32_t a, uint32_t b, uint32_t selector) {
  uint32_t result = 0;
  for (uint32_t i = 0; i < 4; ++i, selector >>= 4) {
    const uint32_t byte = ((selector & 4) != 0 ? b : a) >> (8 * (selector & 3)) & 0xFF;
    result |= ((selector & 8) != 0 ? (byte >> 7) * 0xFF : byte) << (8 * i);
  }
  return result;
}

enum class PermuteMode : uint8_t { kForward, kBackward, kReplicateByte, kClampLeft, kClampRight, kReplicateHalf };

inline uint32_t permute_in_mode(uint32_t a, uint32_t b, uint32_t c, PermuteMode mode) {
  const uint32_t at = c & 3;
  const auto source_of = [&](uint32_t byte) {
    switch (mode) {
      case PermuteMode::kForward: return at + byte;
      case PermuteMode::kBackward: return (at - byte) & 7;
      case PermuteMode::kReplicateByte: return at;
      case PermuteMode::kClampLeft: return std::max(at, byte);
      case PermuteMode::kClampRight: return std::min(at, byte);
      case PermuteMode::kReplicateHalf: break;
    }
    return 2 * (at & 1) + (byte & 1);
  };
  return permute(a, b, source_of(0) | source_of(1) << 4 | source_of(2) << 8 | source_of(3) << 12);
}

}  // namespace ptxrun::numerics
