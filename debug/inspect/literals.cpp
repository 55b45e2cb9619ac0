// Numbers in expressions.
#include <fmt/format.h>

#include <cctype>

#include "debug/inspect/syntax.h"
#include "interp/launch/values.h"
#include "support/errors.h"

namespace ptxrun::debug {
namespace {

Node integer_literal(std::string_view text) {
  const std::string_view digits = text.substr(0, text.find_last_not_of("uUlL") + 1);
  const std::string_view suffix = text.substr(digits.size());
  const bool is_hexadecimal = digits.starts_with("0x") || digits.starts_with("0X");
  const bool is_binary = digits.starts_with("0b") || digits.starts_with("0B");
  const int base = is_binary ? 2 : digits.starts_with('0') ? 8 : 10;
  std::optional<Uint128> bits = parse_number<uint64_t>(digits.substr(is_binary ? 2 : 0), base);
  if (is_hexadecimal) bits = parse_value(Type::kB128, digits);
  if (!bits) throw BadInput(fmt::format("'{}' is not a number", text));
  const auto has = [&](std::string_view letters) { return suffix.find_first_of(letters) != std::string_view::npos; };
  Type chosen = Type::kB128;
  for (const Type type : {Type::kU64, Type::kS64, Type::kU32, Type::kS32}) {
    const bool fits = *bits >> (isa::bits_of(type) - (isa::is_signed(type) ? 1 : 0)) == 0;
    if (fits && !(has("uU") && isa::is_signed(type)) && !(has("lL") && isa::bits_of(type) == 32)) chosen = type;
  }
  return literal(chosen, *bits, is_hexadecimal ? Value::Origin::kHexadecimal : Value::Origin::kDecimal);
}

}  // namespace

Node literal(Type type, Uint128 bits, Value::Origin origin) {
  Node made{Node::Kind::kLiteral, {}, scalar(type, bits)};
  made.value.origin = origin;
  return made;
}

Node number_literal(std::string_view text) {
  if (text.size() == 10 || text.size() == 18) {
    const bool is_single = text.size() == 10;
    const auto bits = parse_number<uint64_t>(text.substr(2), 16);
    if (bits && text[0] == '0' && std::tolower(text[1]) == (is_single ? 'f' : 'd'))
      return literal(is_single ? Type::kF32 : Type::kF64, *bits);
  }
  if (text.find_first_of("xX") != std::string_view::npos || text.find_first_of(".eE") == std::string_view::npos)
    return integer_literal(text);
  if (text.ends_with('f') || text.ends_with('F'))
    return literal(Type::kF32, parse_value(Type::kF32, text.substr(0, text.size() - 1)));
  return literal(Type::kF64, parse_value(Type::kF64, text), Value::Origin::kDecimal);
}

}  // namespace ptxrun::debug
