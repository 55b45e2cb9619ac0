#include "tests/forms/operand_values.h"

#include <array>

#include "interp/isa/float_types.h"
#include "support/stable_hash.h"

namespace ptxrun::testing {
namespace {

using isa::Type;
using numerics::Format;

constexpr uint32_t kEdges = 26;

uint64_t integer_edge(uint32_t bits, uint32_t index) {
  const uint64_t sign = uint64_t{1} << (bits - 1);
  const std::array<uint64_t, kEdges> edges = {0,
                                              1,
                                              2,
                                              7,
                                              8,
                                              15,
                                              16,
                                              31,
                                              32,
                                              33,
                                              63,
                                              64,
                                              0x7F,
                                              0x80,
                                              0xFF,
                                              0x100,
                                              0x7FFF,
                                              0x8000,
                                              0xFFFF,
                                              0x8080'8080'8080'8080,
                                              0x7F80'FF01'7F80'FF01,
                                              sign - 1,
                                              sign,
                                              sign + 1,
                                              ~uint64_t{1},
                                              ~uint64_t{0}};
  return edges[index];
}

uint64_t float_edge(Format format, uint32_t index) {
  const uint64_t unit = format.least_normal();
  const uint64_t one = format.one();
  const std::array<uint64_t, kEdges / 2> magnitudes = {0,
                                                       1,
                                                       unit - 1,
                                                       unit,
                                                       one - unit,
                                                       one - 1,
                                                       one,
                                                       one + 1,
                                                       one + unit + unit / 4,
                                                       format.greatest(),
                                                       format.infinity(),
                                                       format.infinity() + 1 + index % 2,
                                                       format.canonical_nan() - 8};
  return magnitudes[index / 2] | (index % 2 == 1 ? format.sign_bit() : 0);
}

uint64_t random_integer(StableRandom& random) {
  const uint64_t bits = random.next();
  const uint64_t shift = random.next() % 64;
  switch (random.next() % 4) {
    case 0: return bits >> shift;
    case 1: return ~(bits >> shift);
    case 2: return bits % 40;
    default: return bits;
  }
}

/// Favours exponents at which something happens, and short fractions, which make ties and exact results.
uint64_t random_float(Format format, StableRandom& random) {
  const int top = (1 << format.exponent_bits) - 1;
  const int bias = format.bias();
  const std::array centres = {bias,      bias,      bias,     2,         bias / 2,  top - 2,    bias + 8,  bias + 15,
                              bias + 31, bias + 63, bias - 9, bias - 15, bias - 24, bias - 127, bias + 127};
  const uint64_t bits = random.next();
  if (random.next() % 4 == 0) return bits;
  const int centre = centres[random.next() % centres.size()];
  const int exponent = centre + static_cast<int>(random.next() % 7) - 3;
  const auto cleared = static_cast<uint32_t>(random.next() % (2 * uint64_t{format.fraction_bits}));
  const uint64_t fraction =
      (cleared < format.fraction_bits ? bits >> cleared << cleared : bits) & low_bits(format.fraction_bits);
  return format.sign(bits) |
         static_cast<uint64_t>(exponent < 0 || exponent >= top ? bias : exponent) << format.fraction_bits | fraction;
}

}  // namespace

Uint128 operand_value(Type type, uint32_t operand, uint32_t thread) {
  StableRandom random(uint64_t{operand} << 32 | thread);
  if (type == Type::kPred) return random.next() % 2;
  const auto format = isa::element_format_of(type);
  const uint32_t elements = type == Type::kB128 || isa::name_of(type).ends_with("x2") ? 2 : 1;
  const uint32_t width = isa::bits_of(type) / elements;
  Uint128 value = 0;
  for (uint32_t element = 0; element < elements; ++element) {
    const bool crossed = thread < kEdges * kEdges;
    const uint64_t edge = !crossed || operand > 1 || element > 0 ? random.next()
                          : operand == 0                         ? thread
                                                                 : thread / kEdges;
    const bool takes_edge = crossed || random.next() % 8 == 0;
    const auto index = static_cast<uint32_t>(edge % kEdges);
    const uint64_t bits = format ? (takes_edge ? float_edge(*format, index) : random_float(*format, random))
                                 : (takes_edge ? integer_edge(width, index) : random_integer(random));
    value |= Uint128{bits & low_bits(width)} << (element * width);
  }
  return value;
}

}  // namespace ptxrun::testing
