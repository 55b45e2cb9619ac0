#include "interp/launch/numeric_text.h"

#include <fmt/format.h>

#include <charconv>
#include <cmath>

#include "support/errors.h"
#include "support/text.h"

namespace ptxrun {
namespace {

/// Returns NaN for a number beyond a double's range.
std::optional<double> real_in(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  double value = NAN;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error != std::errc::invalid_argument && end == text.end() ? std::optional(value) : std::nullopt;
}

}  // namespace

bool is_numeric(std::string_view text) {
  return text.starts_with("0x") || text.starts_with("0X") || real_in(text).has_value();
}

Uint128 parse_numeric(isa::Type type, std::string_view text) {
  const std::optional<double> real = real_in(text);
  const std::string_view name = isa::name_of(type);
  if (!real) return parse_value(type, text);
  if (is_one_float(type)) {
    const Uint128 bits = parse_value(type, text);
    // No type's range ends below this.
    constexpr double kSurelyFinite = 256;
    if (std::isfinite(*real) && std::abs(*real) > kSurelyFinite && contains(format_value(type, bits), "n"))
      throw BadInput(fmt::format("{} is beyond the range of {}", text, name));
    return bits;
  }
  if (!isa::is_integer(type) && !isa::is_bits(type))
    throw BadInput(fmt::format("'{}' is not a value of type {}, which is written as its bits after 0x", text, name));
  if (text.find_first_of(".eE") == std::string_view::npos) return parse_value(type, text);
  if (isa::is_bits(type)) {
    throw BadInput(fmt::format(
        "'{}' could be a float's bits or an integer's, and {} does not say which; use an f, u or s type", text, name));
  }
  if (*real != std::trunc(*real)) throw BadInput(fmt::format("{} is not a whole number, as {} needs", text, name));
  if (std::abs(*real) >= 0x1p53)
    throw BadInput(
        fmt::format("{} was written as a float, which may have lost the last digits of so large an integer", text));
  return parse_value(type, fmt::to_string(static_cast<int64_t>(*real)));
}

std::string format_numeric(isa::Type type, Uint128 bits) {
  if (isa::is_bits(type) && type != isa::Type::kB128) return fmt::to_string(static_cast<uint64_t>(bits));
  const std::string text = format_value(type, bits);
  return is_one_float(type) && text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

}  // namespace ptxrun
