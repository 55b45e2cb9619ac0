#include "grammar/constant.h"

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <optional>

#include "grammar/diagnostics.h"
#include "support/text.h"

namespace ptxrun::syntax {
namespace {

using enum Constant::Kind;

Constant truth(bool value) { return {kSigned, value ? 1U : 0U}; }
Constant real(double value) { return {kF64, std::bit_cast<uint64_t>(value)}; }
double as_real(Constant value) { return std::bit_cast<double>(value.bits); }
int64_t as_signed(Constant value) { return static_cast<int64_t>(value.bits); }

[[noreturn]] void mismatch(std::string_view op) {
  throw SourceError{op, fmt::format("'{}' does not apply to constants of these types", op),
                    "integers and floats do not mix, and a 0f constant cannot be part of an expression"};
}

template <class T>
std::optional<Constant> compare(std::string_view op, T a, T b) {
  if (op == "<") return truth(a < b);
  if (op == ">") return truth(a > b);
  if (op == "<=") return truth(a <= b);
  if (op == ">=") return truth(a >= b);
  if (op == "==") return truth(a == b);
  if (op == "!=") return truth(a != b);
  return std::nullopt;
}

[[noreturn]] void division_by_zero(std::string_view op) { throw SourceError{op, "division by zero in a constant"}; }

Constant apply_to_reals(std::string_view op, double a, double b) {
  if (const auto result = compare(op, a, b)) return *result;
  if (op == "+") return real(a + b);
  if (op == "-") return real(a - b);
  if (op == "*") return real(a * b);
  if (op != "/") mismatch(op);
  if (b == 0) division_by_zero(op);
  return real(a / b);
}

Constant apply_to_integers(std::string_view op, Constant left, Constant right) {
  const auto kind = left.kind == kSigned && right.kind == kSigned ? kSigned : kUnsigned;
  const uint64_t a = left.bits;
  const uint64_t b = right.bits;
  if (const auto result = kind == kSigned ? compare(op, as_signed(left), as_signed(right)) : compare(op, a, b)) {
    return *result;
  }
  if (op == "+") return {kind, a + b};
  if (op == "-") return {kind, a - b};
  if (op == "*") return {kind, a * b};
  if (op == "&") return {kind, a & b};
  if (op == "|") return {kind, a | b};
  if (op == "^") return {kind, a ^ b};
  if (op == "&&") return truth(a != 0 && b != 0);
  if (op == "||") return truth(a != 0 || b != 0);
  // ptxas takes the shift count modulo 64.
  if (op == "<<") return {left.kind, a << (b % 64)};
  if (op == ">>") {
    return {left.kind, left.kind == kSigned ? static_cast<uint64_t>(as_signed(left) >> (b % 64)) : a >> (b % 64)};
  }
  if (b == 0) division_by_zero(op);
  if (op == "%") return {kUnsigned, a % b};
  if (kind == kUnsigned) return {kind, a / b};
  return {kind, as_signed(right) == -1 ? -a : static_cast<uint64_t>(as_signed(left) / as_signed(right))};
}

}  // namespace

Constant integer_literal(std::string_view text) {
  std::string_view digits = text;
  const bool marked_unsigned = digits.ends_with('U');
  if (marked_unsigned) digits.remove_suffix(1);
  uint64_t base = 10;
  if (digits.size() > 1 && digits[0] == '0') {
    const char prefix = static_cast<char>(digits[1] | 0x20);
    base = prefix == 'x' ? 16 : prefix == 'b' ? 2 : 8;
    digits.remove_prefix(base == 8 ? 1 : 2);
  }
  // As in ptxas, a literal beyond 64 bits wraps.
  uint64_t value = 0;
  for (const char digit : digits)
    value = value * base + static_cast<uint64_t>(digit <= '9' ? digit - '0' : (digit | 0x20) - 'a' + 10);
  return {marked_unsigned || static_cast<int64_t>(value) < 0 ? kUnsigned : kSigned, value};
}

Constant float_literal(std::string_view text) {
  if (const char prefix = static_cast<char>(text[1] | 0x20); prefix == 'f' || prefix == 'd')
    return {prefix == 'f' ? kF32 : kF64, parse_number<uint64_t>(text.substr(2), 16).value()};
  const auto value = parse_number<double>(text);
  if (!value || std::fpclassify(*value) == FP_SUBNORMAL)
    throw SourceError{text, "this constant is outside the range of .f64"};
  return real(*value);
}

Constant apply(std::string_view op, Constant value) {
  if (value.kind == kF32) mismatch(op);
  if (op == "+") return value;
  if (op == "-") return value.kind == kF64 ? real(-as_real(value)) : Constant{value.kind, -value.bits};
  if (value.kind == kF64) mismatch(op);
  if (op == "!") return truth(value.bits == 0);
  if (op == "~") return {kUnsigned, ~value.bits};
  if (op == ".s64") return {kSigned, value.bits};
  if (op == ".u64") return {kUnsigned, value.bits};
  throw SourceError{op, "a constant can be cast only to .s64 or .u64"};
}

Constant apply(std::string_view op, Constant left, Constant right) {
  if (left.is_integer() && right.is_integer()) return apply_to_integers(op, left, right);
  if (left.kind != kF64 || right.kind != kF64) mismatch(op);
  return apply_to_reals(op, as_real(left), as_real(right));
}

Constant choose(std::string_view where, Constant condition, Constant if_true, Constant if_false) {
  if (!condition.is_integer() || if_true.is_integer() != if_false.is_integer()) mismatch(where);
  return condition.bits != 0 ? if_true : if_false;
}

}  // namespace ptxrun::syntax
