// C's conversions and operators, on values of PTX's types. Mistakes throw BadInput.
#pragma once

#include "debug/inspect/value.h"

namespace ptxrun::debug {

// clang-format off
enum class Operator : uint8_t {
  kMultiply, kDivide, kRemainder, kAdd, kSubtract, kShiftLeft, kShiftRight, kAnd, kXor, kOr,
  kLess, kLessOrEqual, kGreater, kGreaterOrEqual, kEqual, kUnequal,
  kNegate, kComplement, kNot,
};
// clang-format on

/// An array as a pointer to its first element; anything else as it is.
Value decayed(const Value& value);
bool is_true(const Value& value);
/// The value must be an integer, a predicate or a pointer.
Int128 integer_of(const Value& value);
/// Where a pointer, an array or an integer points. The range has no size.
MemoryRange range_at(const Value& value, uint32_t thread);
/// A cast. It keeps the number, unless either type is only bits or is packed: then it keeps the bits.
Value convert(const Value& value, Type type);
/// The same, to a scalar or a pointer that may be of the source.
Value convert(const Value& value, const ValueType& type);

Value apply(Operator op, const Value& a);
Value apply(Operator op, const Value& a, const Value& b);

}  // namespace ptxrun::debug
