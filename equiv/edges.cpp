#include "equiv/edges.h"

#include <cmath>
#include <set>

namespace ptxrun::equiv {
namespace {

/// The values of `type` that a constant may stand for: its bits or their pieces, and the same number.
std::vector<uint64_t> readings_of(const Constant& constant, Type type) {
  const uint32_t width = isa::bits_of(type);
  const uint32_t own_width = isa::bits_of(constant.type);
  const std::optional<Format> format = float_format_of(type);
  const int64_t integer = sign_extend(constant.bits, own_width);
  std::vector<uint64_t> readings;
  for (uint32_t shift = 0; shift < own_width; shift += width) readings.push_back(constant.bits >> shift);
  if (own_width < width) {
    readings.push_back(static_cast<uint64_t>(integer));
    readings.push_back(constant.bits << (width - own_width));
  }
  const std::optional<Format> own_format = float_format_of(constant.type);
  const double number = own_format ? numerics::value_of(*own_format, constant.bits) : static_cast<double>(integer);
  if (format) readings.push_back(from_double(*format, number));
  if (!format && std::abs(number) < 0x1p62) readings.push_back(static_cast<uint64_t>(static_cast<int64_t>(number)));
  return readings;
}

std::vector<uint64_t> special_floats(Format format) {
  std::vector<uint64_t> specials;
  for (const uint64_t magnitude :
       {uint64_t{0}, format.one(), uint64_t{1}, format.least_normal() - 1, format.least_normal(), format.greatest(),
        format.infinity(), format.infinity() + 1, format.infinity() | format.quiet_bit(), format.canonical_nan(),
        format.one() - 1, format.one() + 1, from_double(format, 0.5), from_double(format, 2)})
    specials.insert(specials.end(), {magnitude, magnitude | format.sign_bit()});
  return specials;
}

/// Powers of two, ties, and the numbers at which narrower formats overflow.
std::vector<uint64_t> round_floats(Format format) {
  constexpr int kNearExponents = 150;
  constexpr int kSmallNumbers = 20;
  std::vector<uint64_t> floats(format.fraction_bits);
  for (uint32_t bit = 0; bit < format.fraction_bits; ++bit) floats[bit] = uint64_t{1} << bit;
  for (int exponent = -format.bias(); exponent <= format.bias(); ++exponent) {
    if (std::abs(exponent) <= kNearExponents || std::abs(exponent) > format.bias() - 4 || exponent % 64 == 0)
      floats.push_back(from_double(format, std::ldexp(1.0, exponent)));
  }
  for (int halves = 1; halves <= kSmallNumbers; ++halves) floats.push_back(from_double(format, halves / 2.0));
  for (const Format narrow : {numerics::kF32, numerics::kF16, numerics::kBf16, numerics::kE4m3, numerics::kE5m2}) {
    const double greatest = numerics::value_of(narrow, narrow.greatest());
    const double half_step = (greatest - numerics::value_of(narrow, narrow.greatest() - 1)) / 2;
    floats.insert(floats.end(), {from_double(format, greatest), from_double(format, greatest + half_step)});
  }
  return floats;
}

}  // namespace

Edges::Edges(Type type, const Domain& domain, std::span<const Constant> constants) {
  const uint32_t width = isa::bits_of(type);
  const uint64_t top = uint64_t{1} << (width - 1);
  const std::optional<Format> format = float_format_of(type);
  // Bits whose meaning is not known may be a float.
  const std::optional<Format> possible =
      isa::is_bits(type) && width > 8 ? float_format_of(isa::type_with(isa::TypeKind::kFloat, width)) : format;
  std::set<uint64_t> seen;
  const auto add = [&](uint64_t bits) {
    bits &= low_bits(width);
    if (domain.contains(bits) && seen.insert(bits).second) all.push_back(bits);
  };
  const auto add_around = [&](uint64_t bits) {
    for (const uint64_t each : {bits, bits - 1, bits + 1}) add(each);
  };
  const auto add_both_signs = [&](uint64_t bits) {
    add_around(bits);
    add_around(format ? bits ^ top : -bits);
  };
  const auto add_constants = [&](bool are_tested, const auto& adder) {
    for (const Constant& constant : constants) {
      if (constant.is_tested == are_tested) std::ranges::for_each(readings_of(constant, type), adder);
    }
  };

  add(domain.simplest());
  add_constants(true, add);
  tested = all;

  if (format) std::ranges::for_each(special_floats(*format), add);
  if (!format) std::ranges::for_each(std::array<uint64_t, 3>{0, 2, top}, add_around);
  for (const uint64_t end : {domain.at(0), domain.at(domain.last())}) add_around(end);
  add_constants(true, add_around);
  core = all;

  add_constants(true, add_both_signs);
  add_constants(false, add_both_signs);
  if (possible) std::ranges::for_each(special_floats(*possible), add);
  if (format) std::ranges::for_each(round_floats(*format), add_both_signs);
  for (uint32_t bit = 0; !format && bit < width; ++bit) add_both_signs(uint64_t{1} << bit);
  for (const uint64_t byte : {0x01U, 0x0FU, 0x55U, 0x7FU, 0x80U, 0xAAU, 0xF0U}) add(byte * (~uint64_t{0} / 0xFF));
}

}  // namespace ptxrun::equiv
