#include "debug/inspect/arithmetic.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "debug/inspect/source_types.h"
#include "support/errors.h"

namespace ptxrun::debug {
namespace {

using isa::TypeKind;
using Origin = Value::Origin;
using enum Operator;

Value truth(bool holds) { return scalar(Type::kPred, holds ? 1 : 0); }
bool is_comparison(Operator op) { return op >= kLess && op <= kUnequal; }
bool is_bitwise(Operator op) { return (op >= kShiftLeft && op <= kOr) || op == kComplement; }
bool is_address(const Value& value) { return value.type.is_array() || value.type.is_pointer(); }
Type bits_type(Type type) { return isa::type_with(TypeKind::kBits, std::max(padded_bits(type), 8U)); }

void require_number(const Value& value) {
  if (value.is_lost) throw OptimizedOut();
  if (value.type.is_record())
    throw BadInput(fmt::format("a {} is not one number: choose a member; the source's operators cannot be called",
                               value.type.name()));
  if (!value.type.is_scalar() && !is_address(value))
    throw BadInput(fmt::format("a {} is not one number: choose a component, as in .x or [0]", value.type.name()));
}

double real_of(const Value& value) {
  require_number(value);
  if (holds_real(value)) return to_double(value.type.scalar, value.bits);
  return isa::is_signed(value.type.scalar) ? static_cast<double>(integer_of(value))
                                           : static_cast<double>(static_cast<Uint128>(integer_of(value)));
}

/// What C's integer promotions give; the bits of a float or a packed value count as unsigned.
Type promoted(const Value& value) {
  if (is_address(value)) return Type::kU64;
  const Type type = value.type.scalar;
  if (isa::bits_of(type) < 32) return Type::kS32;
  return isa::is_integer(type) ? type : bits_type(type);
}

Type common_integer(Type a, Type b) {
  if (isa::bits_of(a) != isa::bits_of(b)) return isa::bits_of(a) > isa::bits_of(b) ? a : b;
  return isa::is_signed(a) ? b : a;
}

/// A float's bits, and otherwise the number.
Int128 operand_of(const Value& value) {
  return holds_real(value) ? static_cast<Int128>(value.bits) : integer_of(value);
}

template <class Number>
bool compare(Operator op, Number a, Number b) {
  switch (op) {
    case kLess: return a < b;
    case kLessOrEqual: return a <= b;
    case kGreater: return a > b;
    case kGreaterOrEqual: return a >= b;
    case kEqual: return a == b;
    default: return a != b;
  }
}

Value apply_to_reals(Operator op, const Value& a, const Value& b) {
  // A decimal literal takes the other operand's precision, so that `f == 0.1` can hold for an f32.
  const auto is_wide = [](const Value& value, const Value& other) {
    return value.type.scalar == Type::kF64 &&
           (value.origin != Origin::kDecimal || !holds_real(other) || other.type.scalar == Type::kF64);
  };
  const Type type = is_wide(a, b) || is_wide(b, a) ? Type::kF64 : Type::kF32;
  const auto rounded = [&](const Value& value, const Value& other) {
    if (value.origin == Origin::kHexadecimal) return real_of(convert(value, other.type.scalar));
    return type == Type::kF64 ? real_of(value) : static_cast<float>(real_of(value));
  };
  const double x = rounded(a, b);
  const double y = rounded(b, a);
  if (is_comparison(op)) return truth(compare(op, x, y));
  const double result = op == kAdd        ? x + y
                        : op == kSubtract ? x - y
                        : op == kMultiply ? x * y
                        : op == kDivide   ? x / y
                                          : std::fmod(x, y);
  return scalar(type, from_double(type, result));
}

Value shift(Operator op, const Value& a, const Value& b) {
  const Type type = promoted(a);
  const Int128 count = integer_of(b);
  if (count < 0) throw BadInput("a shift cannot be by a negative count");
  const Int128 x = operand_of(a);
  if (count >= isa::bits_of(type)) return scalar(type, op == kShiftRight && isa::is_signed(type) && x < 0 ? -1 : 0);
  const auto bits = static_cast<Uint128>(x);
  return scalar(type, op == kShiftLeft ? bits << count : isa::is_signed(type) ? x >> count : bits >> count);
}

Value apply_to_integers(Operator op, const Value& a, const Value& b) {
  const Type type = common_integer(promoted(a), promoted(b));
  const Uint128 x = truncated(operand_of(a), isa::bits_of(type));
  const Uint128 y = truncated(operand_of(b), isa::bits_of(type));
  const auto extended = [&](Uint128 bits) { return integer_of(scalar(type, bits)); };
  if (is_comparison(op)) return truth(isa::is_signed(type) ? compare(op, extended(x), extended(y)) : compare(op, x, y));
  if ((op == kDivide || op == kRemainder) && y == 0) throw BadInput("division by zero");
  switch (op) {
    case kAdd: return scalar(type, x + y);
    case kSubtract: return scalar(type, x - y);
    case kMultiply: return scalar(type, x * y);
    case kDivide: return scalar(type, isa::is_signed(type) ? extended(x) / extended(y) : x / y);
    case kRemainder: return scalar(type, isa::is_signed(type) ? extended(x) % extended(y) : x % y);
    case kAnd: return scalar(type, x & y);
    case kXor: return scalar(type, x ^ y);
    default: return scalar(type, x | y);
  }
}

Value offset_pointer(Operator op, const Value& pointer, const Value& other) {
  const auto stride = std::max<int64_t>(static_cast<int64_t>(pointer.type.element().size()), 1);
  if (op == kSubtract && is_address(other))
    return scalar(Type::kS64, static_cast<int64_t>(pointer.bits - decayed(other).bits) / stride);
  if (is_address(other)) throw BadInput("two pointers cannot be added");
  const Uint128 offset = static_cast<Uint128>(integer_of(other)) * static_cast<Uint128>(stride);
  return {pointer.type, static_cast<uint64_t>(op == kAdd ? pointer.bits + offset : pointer.bits - offset)};
}

}  // namespace

Value decayed(const Value& value) {
  if (!value.type.is_array()) return value;
  if (value.is_lost) throw OptimizedOut();
  if (!value.lvalue) throw BadInput("only an array in memory has an address");
  return pointer_to(value.type.element(), std::get<MemoryRange>(*value.lvalue));
}

bool is_true(const Value& value) { return holds_real(value) ? real_of(value) != 0 : integer_of(value) != 0; }

Int128 integer_of(const Value& value) {
  require_number(value);
  if (is_address(value)) {
    const Value pointer = decayed(value);
    return static_cast<Int128>(pointer.bits / (pointer.type.space == Space::kTensor ? kCellBytes : 1));
  }
  const Type type = value.type.scalar;
  if (holds_real(value)) throw BadInput(fmt::format("an integer is needed here, not an {}", isa::name_of(type)));
  return isa::is_signed(type) ? sign_extend(static_cast<uint64_t>(value.bits), isa::bits_of(type))
                              : static_cast<Int128>(value.bits);
}

MemoryRange range_at(const Value& value, uint32_t thread) {
  require_number(value);
  const Value target = decayed(value);
  if (target.type.is_pointer()) return {target.type.space, static_cast<uint64_t>(target.bits), 0, thread};
  const auto address = static_cast<uint64_t>(integer_of(target));
  const bool counts_cells = target.type.space == Space::kTensor;
  return {target.type.space, counts_cells ? uint64_t{static_cast<uint32_t>(address)} * kCellBytes : address, 0, thread};
}

Value convert(const Value& value, Type type) {
  require_number(value);
  if (type == Type::kPred) return truth(is_true(value));
  const Type from = is_address(value) ? Type::kU64 : value.type.scalar;
  if (isa::is_integer(type) && holds_real(value)) {
    // As cvt.rzi does.
    const auto greatest = static_cast<Int128>(low_bits(isa::bits_of(type) - (isa::is_signed(type) ? 1 : 0)));
    const double number = std::isnan(real_of(value)) ? 0 : std::clamp(real_of(value), -0x1p65, 0x1p65);
    return scalar(type, std::clamp(static_cast<Int128>(number), isa::is_signed(type) ? -greatest - 1 : 0, greatest));
  }
  const bool is_only_bits = isa::is_bits(from) || unpacked(from) || value.origin == Origin::kHexadecimal;
  if (!is_real(type) || is_only_bits || from == type) return scalar(type, operand_of(value));
  return scalar(type, from_double(type, real_of(value)));
}

Value convert(const Value& value, const ValueType& type) {
  const bool is_bool = type.declared != nullptr && underlying(type)->kind == dwarf::SourceType::Kind::kBool;
  return {type, convert(value, is_bool ? Type::kPred : type.is_pointer() ? Type::kU64 : type.scalar).bits};
}

Value apply(Operator op, const Value& a) {
  require_number(a);
  if (op == kNot) return truth(!is_true(a));
  if (op == kComplement) return scalar(promoted(a), ~operand_of(a));
  Value negated = holds_real(a) ? scalar(a.type.scalar, from_double(a.type.scalar, -real_of(a)))
                                : scalar(promoted(a), -static_cast<Uint128>(integer_of(a)));
  if (a.origin != Origin::kDecimal) return negated;
  // -3000000000 is negative, though 3000000000 is a u32.
  if (a.type.scalar == Type::kU32 || a.type.scalar == Type::kU64) negated = scalar(Type::kS64, -a.bits);
  negated.origin = Origin::kDecimal;
  return negated;
}

Value apply(Operator op, const Value& a, const Value& b) {
  for (const Value* operand : {&a, &b}) {
    require_number(*operand);
    const bool is_arithmetic = !is_bitwise(op) && op != kEqual && op != kUnequal;
    if (is_arithmetic && operand->type.is_scalar() && unpacked(operand->type.scalar))
      throw BadInput(fmt::format("an {} is not one number: choose a part, as in [0]", operand->type.name()));
  }
  if (op == kShiftLeft || op == kShiftRight) return shift(op, a, b);
  if ((op == kAdd || op == kSubtract) && is_address(a)) return offset_pointer(op, decayed(a), b);
  if (op == kAdd && is_address(b)) return offset_pointer(op, decayed(b), a);
  if (!is_bitwise(op) && (holds_real(a) || holds_real(b))) return apply_to_reals(op, a, b);
  Value result = apply_to_integers(op, a, b);
  if (!is_comparison(op)) result.type.space = a.type.space != Space::kGeneric ? a.type.space : b.type.space;
  return result;
}

}  // namespace ptxrun::debug
