#include "debug/inspect/value.h"

#include <fmt/format.h>

#include <cmath>
#include <limits>

#include "debug/inspect/source_types.h"
#include "interp/numerics/soft_float.h"
#include "interp/ops/modifiers.h"

namespace ptxrun::debug {
namespace {

/// The microscaling formats, for which the interpreter has no arithmetic. None has more than eight bits.
bool is_tiny(Type type) { return type >= Type::kE3m2; }

/// A tf32 lies in the upper bits of an f32.
numerics::Format stored_format(Type type) { return ops::format_of(type == Type::kTf32 ? Type::kF32 : type); }

double decode_tiny(Type type, uint32_t bits) {
  if (type == Type::kUe4m3) return to_double(Type::kE4m3, bits);
  if (type == Type::kUe8m0)
    return bits == 0xFF ? std::numeric_limits<double>::quiet_NaN() : std::ldexp(1, static_cast<int>(bits) - 127);
  const uint8_t exponent_bits = type == Type::kE3m2 ? 3 : 2;
  const numerics::Format format{exponent_bits, static_cast<uint8_t>(isa::bits_of(type) - 1 - exponent_bits)};
  const auto exponent = static_cast<int>(format.magnitude(bits) >> format.fraction_bits);
  const uint64_t significand = (bits & low_bits(format.fraction_bits)) + (exponent != 0 ? format.least_normal() : 0);
  return std::ldexp(significand, std::max(exponent, 1) - format.bias() - format.fraction_bits) *
         (format.is_negative(bits) ? -1 : 1);
}

uint32_t encode_tiny(Type type, double number) {
  const auto error = [&](uint32_t bits) { return std::pair(std::abs(decode_tiny(type, bits) - number), bits % 2); };
  uint32_t best = 0;
  for (uint32_t bits = 1; bits < 1U << isa::bits_of(type); ++bits) {
    if (error(bits) < error(best)) best = bits;
  }
  return best;
}

}  // namespace

ValueType ValueType::element() const {
  if (!is_array() && indirections == 0) return {scalar};
  const auto left = static_cast<uint8_t>(indirections - (is_array() ? 0 : 1));
  if (source != nullptr && left == 0) return type_of(*source);
  return {.scalar = scalar, .components = components, .indirections = left, .source = source};
}

uint64_t ValueType::size() const {
  if (bit_width != 0) return (first_bit + bit_width + 7U) / 8;
  const uint64_t one = indirections > 0    ? sizeof(uint64_t)
                       : source != nullptr ? source->size
                                           : (uint64_t{padded_bits(scalar)} * components + 7) / 8;
  return one * length.value_or(1);
}

std::string ValueType::name() const {
  if (source != nullptr) return source_name(*this);
  std::string text;
  if (is_pointer() && space != Space::kGeneric && space != Space::kGlobal)
    text = fmt::format("{} ", isa::name_of(space));
  if (components > 1) text += fmt::format("v{}.", components);
  text += isa::name_of(scalar);
  if (indirections > 0) text += ' ' + std::string(indirections, '*');
  return is_array() ? fmt::format("{}[{}]", text, *length) : text;
}

Value list_of(std::vector<Value> parts) {
  if (parts.size() == 1) return parts.front();
  return {{parts.front().type.scalar, static_cast<uint32_t>(parts.size())}, 0, {}, std::move(parts)};
}

Value pointer_to(ValueType type, const MemoryRange& range) {
  type = as_base(type);
  ++type.indirections;
  type.space = range.space;
  type.length.reset();
  return {type, range.address};
}

std::optional<Type> unpacked(Type type) {
  const std::string_view name = isa::name_of(type);
  return name.ends_with("x2") || name.ends_with("x4") ? isa::type_named(name.substr(0, name.size() - 2)) : std::nullopt;
}

bool is_real(Type type) {
  return type == Type::kF32 || type == Type::kF64 || type == Type::kF16 || type == Type::kBf16 || type == Type::kTf32 ||
         type >= Type::kE4m3;
}

double to_double(Type type, Uint128 bits) {
  const auto low = static_cast<uint64_t>(bits);
  if (is_tiny(type)) return decode_tiny(type, static_cast<uint32_t>(low));
  return std::bit_cast<double>(type == Type::kF64 ? low
                                                  : numerics::convert(numerics::kF64, stored_format(type), low, {}));
}

Uint128 from_double(Type type, double number) {
  const auto bits = std::bit_cast<uint64_t>(number);
  if (is_tiny(type)) return encode_tiny(type, number);
  if (type == Type::kF64) return bits;
  const numerics::Format format = ops::format_of(type);
  return numerics::convert(format, numerics::kF64, bits, {}) << (isa::bits_of(type) - format.width());
}

}  // namespace ptxrun::debug
