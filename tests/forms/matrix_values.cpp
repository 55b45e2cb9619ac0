#include "tests/forms/matrix_values.h"

#include <algorithm>
#include <array>

#include "interp/ops/modifiers.h"

namespace ptxrun::testing {
namespace {

using isa::Type;
using numerics::Format;
using enum Flavour;

/// Factors get half of the exponent that their sum is aimed at.
uint64_t float_element(Format format, Format sum_format, bool is_sum, Flavour flavour, StableRandom& random) {
  const uint64_t bits = random.next();
  const uint64_t dice = random.next();
  const auto around = [&](int sum_exponent, int spread) {
    const int top = (1 << format.exponent_bits) - (format.has_infinity ? 2 : 1);
    const int centre = std::clamp(format.bias() + (is_sum ? sum_exponent : sum_exponent / 2), 0, top);
    const int exponent =
        std::clamp(centre + static_cast<int>((dice >> 32) % (2 * static_cast<uint64_t>(spread) + 1)) - spread, 0, top);
    const uint64_t fraction =
        (bits & low_bits(format.fraction_bits)) >> (exponent == 0 ? (dice >> 16) % format.fraction_bits : 0);
    return format.sign(bits) |
           std::min(static_cast<uint64_t>(exponent) << format.fraction_bits | fraction, format.greatest());
  };
  const int limit = sum_format.bias();
  switch (flavour) {
    case kPlain: return around(0, 2);
    case kSpread: return around(0, std::min(is_sum ? 20 : 8, limit / 3));
    case kAnyFinite: return around(0, format.bias());
    case kTiny: return is_sum && dice % 2 == 0 ? format.sign(bits) : around(-limit - 14, 4);
    case kSmall: return is_sum && dice % 2 == 0 ? format.sign(bits) : around(-limit - 3, 3);
    case kHuge: return around(limit - 3, 2);
    case kMostlyZero: return dice % 3 != 0 ? format.sign(bits) : around(-8, std::min(format.bias(), 20));
    case kAllZero:
      return dice % 8 != 0 ? format.sign_bit() * (is_sum ? 1 : 0) : dice % 128 != 0 ? format.sign(bits) : around(0, 2);
    case kCancelling:
      return dice % 4 == 0 ? around(-18, 3) : format.sign(bits) | (format.one() + (dice % 32 == 1 ? 1 : 0));
    case kSpecial: break;
  }
  if (dice % 64 == 0) return format.sign(bits) | (format.has_infinity ? format.infinity() : format.greatest());
  if (dice % 256 == 1)
    return format.sign(bits) |
           (format.has_infinity ? format.infinity() | (bits & (format.least_normal() - 1)) : format.canonical_nan());
  return dice % 16 == 2 ? format.sign(bits) : around(0, 2);
}

uint32_t integer_word(bool is_sum, Flavour flavour, StableRandom& random) {
  const auto bits = static_cast<uint32_t>(random.next());
  if (!is_sum) return flavour == kHuge ? bits | 0x7777'7777 : bits;
  const auto near_zero = static_cast<uint32_t>(static_cast<int32_t>(bits) >> (12 + random.next() % 14));
  return flavour == kPlain ? near_zero : flavour == kAnyFinite ? bits : near_zero + 0x8000'0000;
}

}  // namespace

void append_matrix(Bytes& to, size_t size, Type type, Type sum_type, bool is_sum, Flavour flavour,
                   StableRandom& random) {
  const size_t end = to.size() + size;
  if (sum_type == Type::kS32) {
    while (to.size() < end) append_bits(to, integer_word(is_sum, flavour, random), sizeof(uint32_t));
    return;
  }
  const Format format = ops::format_of(type == Type::kTf32 ? Type::kF32 : type);
  const Format sum_format = ops::format_of(sum_type);
  while (to.size() < end)
    append_bits(to, float_element(format, sum_format, is_sum, flavour, random), format.width() / 8);
}

void append_metadata(Bytes& to, size_t size, Type type, bool ordered, StableRandom& random) {
  const auto nibble = [&]() -> uint32_t {
    if (type == Type::kTf32) return random.next() % 2 == 0 ? 0b0100 : 0b1110;
    const auto first = static_cast<uint32_t>(random.next() % 4);
    const auto second = static_cast<uint32_t>(first + (ordered ? 1 + random.next() % 3 : random.next() % 4)) % 4;
    return ordered ? std::min(first, second) | std::max(first, second) << 2 : first | second << 2;
  };
  for (size_t i = 0; i < size; ++i) {
    const uint32_t low = nibble();
    to.push_back(static_cast<std::byte>(low | nibble() << 4));
  }
}

}  // namespace ptxrun::testing
