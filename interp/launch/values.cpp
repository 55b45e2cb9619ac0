#include "interp/launch/values.h"

#include <fmt/format.h>

#include "interp/isa/float_types.h"
#include "interp/numerics/soft_float.h"
#include "support/errors.h"
#include "support/text.h"

namespace ptxrun {
namespace {

using isa::Type;
using numerics::Format;

std::optional<Format> float_format(Type type) {
  switch (type) {
    case Type::kTf32: return numerics::kF32;  // As it is stored.
    case Type::kE4m3: return numerics::kE4m3;
    case Type::kE5m2: return numerics::kE5m2;
    default: return isa::scalar_format_of(type);
  }
}

Uint128 all_bits(Type type) { return ~Uint128{0} >> (128 - isa::bits_of(type)); }

std::optional<Uint128> parse_hex(std::string_view digits) {
  const size_t high_digits = digits.size() - std::min<size_t>(digits.size(), 16);
  const auto high = high_digits == 0 ? 0 : parse_number<uint64_t>(digits.substr(0, high_digits), 16);
  const auto low = parse_number<uint64_t>(digits.substr(high_digits), 16);
  return high && low ? std::optional(Uint128{*high} << 64 | *low) : std::nullopt;
}

std::optional<Uint128> parse_float(Format format, std::string_view text) {
  if (text.starts_with(format == numerics::kF64 ? "0d" : "0f") && text.size() == 2 + format.width() / 4)
    return parse_hex(text.substr(2));
  // Reading straight to float rounds once.
  if (const auto single = parse_number<float>(text); single && format == numerics::kF32)
    return std::bit_cast<uint32_t>(*single);
  const auto value = parse_number<double>(text);
  return value ? std::optional<Uint128>(numerics::convert(format, numerics::kF64, std::bit_cast<uint64_t>(*value), {}))
               : std::nullopt;
}

std::optional<Uint128> parse_integer(Type type, std::string_view text) {
  const bool negative = text.starts_with('-');
  const auto magnitude = parse_number<uint64_t>(text.substr(negative ? 1 : 0));
  if (!magnitude || (negative && isa::kind_of(type) == isa::TypeKind::kUnsigned)) return std::nullopt;
  const Uint128 half = all_bits(type) >> 1;
  if (*magnitude > (negative ? half + 1 : isa::is_signed(type) ? half : all_bits(type))) return std::nullopt;
  return (negative ? -Uint128{*magnitude} : *magnitude) & all_bits(type);
}

}  // namespace

Type parse_type(std::string_view name) {
  const auto type = isa::type_named(name.substr(name.starts_with('.') ? 1 : 0));
  if (!type || isa::bits_of(*type) % 8 != 0) {
    throw BadInput(fmt::format("'{}' is not a PTX type such as u32, s64, f32, f16 or b8", name));
  }
  return *type;
}

bool is_one_float(Type type) { return float_format(type).has_value(); }

Uint128 parse_value(Type type, std::string_view text) {
  const std::string_view number = text.substr(text.starts_with('+') && !text.starts_with("+-") ? 1 : 0);
  const auto format = float_format(type);
  const auto bits = number.starts_with("0x") || number.starts_with("0X") ? parse_hex(number.substr(2))
                    : format                                             ? parse_float(*format, number)
                                                                         : parse_integer(type, number);
  if (!bits || *bits > all_bits(type))
    throw BadInput(fmt::format("'{}' is not a value of type {}", text.substr(0, 80), isa::name_of(type)));
  return *bits;
}

std::string format_bits(Type type, Uint128 bits) { return fmt::format("0x{:0{}x}", bits, 2 * isa::bytes_of(type)); }

std::string format_value(Type type, Uint128 bits) {
  const auto low = static_cast<uint64_t>(bits);
  if (const auto format = float_format(type)) {
    if (format->is_nan(low)) return "nan";
    if (type == Type::kF64) return fmt::format("{}", std::bit_cast<double>(low));
    return fmt::format(
        "{}", std::bit_cast<float>(static_cast<uint32_t>(numerics::convert(numerics::kF32, *format, low, {}))));
  }
  if (isa::is_signed(type)) return fmt::format("{}", sign_extend(low, isa::bits_of(type)));
  return isa::is_integer(type) || type == Type::kPred ? fmt::format("{}", low) : format_bits(type, bits);
}

std::string describe_value(Type type, Uint128 bits) {
  const std::string value = isa::is_bits(type) ? fmt::format("{}", bits) : format_value(type, bits);
  return type == Type::kPred || value.starts_with("0x") ? value
                                                        : fmt::format("{} ({})", value, format_bits(type, bits));
}

bool within_ulps(Type type, Uint128 a, Uint128 b, uint64_t ulps) {
  const auto format = float_format(type);
  const auto [low, high] = std::minmax({static_cast<uint64_t>(a), static_cast<uint64_t>(b)});
  return a == b || (format && format->sign(low ^ high) == 0 && !format->is_nan(high) && high - low <= ulps);
}

Uint128 counting_value(Type type, uint64_t number) {
  const auto format = float_format(type);
  return format ? numerics::from_integer(*format, number, numerics::Rounding::kNearestEven) : number;
}

Uint128 random_value(Type type, StableRandom& random) {
  if (type == Type::kF16x2 || type == Type::kBf16x2) {
    const Type half = type == Type::kF16x2 ? Type::kF16 : Type::kBf16;
    const Uint128 low = random_value(half, random);
    return random_value(half, random) << 16 | low;
  }
  const uint64_t bits = random.next();
  if (const auto format = float_format(type))
    return numerics::round_and_pack(*format, {(bits & 1) != 0, -63, bits >> 1}, {});
  return type == Type::kB128 ? Uint128{random.next()} << 64 | bits : bits;
}

}  // namespace ptxrun
