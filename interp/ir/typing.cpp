#include "interp/ir/typing.h"

#include <fmt/format.h>

#include "interp/numerics/convert.h"
#include "support/bytes.h"

namespace ptxrun::ir {

using isa::bits_of;
using isa::is_bits;
using isa::is_integer;
using ConstantKind = syntax::Constant::Kind;

bool register_fits(Type declared, Type wanted, bool may_be_wider) {
  if (declared == wanted) return true;
  if (declared == Type::kPred || wanted == Type::kPred || bits_of(declared) < bits_of(wanted)) return false;
  const bool is_format = isa::kind_of(wanted) == isa::TypeKind::kFormat;
  if (bits_of(declared) > bits_of(wanted) && (!may_be_wider || is_format)) return false;
  return is_bits(declared) || is_bits(wanted) ||
         (is_integer(wanted) && (is_integer(declared) || declared == Type::kF16x2));
}

SourceError register_mismatch(std::string_view where, Type declared, Type wanted, std::string_view opcode) {
  SourceError error{
      where, fmt::format("'{}' is .{}, but this operand is .{}", where, isa::name_of(declared), isa::name_of(wanted))};
  if (wanted == Type::kB128) {
    error.hint = "128 bits need a .b128 register, or use .v4.u32 with four 32-bit registers: {a, b, c, d}";
  } else if (wanted == Type::kPred) {
    error.hint = "setp makes a predicate from a number";
  } else if (declared == Type::kPred) {
    error.hint = "selp makes a number from a predicate";
  } else if (bits_of(declared) != bits_of(wanted)) {
    error.hint = "cvt changes a value's width";
  } else {
    error.hint = fmt::format("cvt converts the value; mov.b{0} or a .b{0} register keeps the bits", bits_of(wanted));
  }
  if (!opcode.empty() && error.hint.starts_with(fmt::format("{} ", opcode)))
    error.hint = fmt::format("this operand of {} needs a register that is declared .{}", opcode,
                             isa::is_fundamental(wanted) ? isa::name_of(wanted) : fmt::format("b{}", bits_of(wanted)));
  return error;
}

std::optional<uint64_t> operand_bits(syntax::Constant constant, Type wanted) {
  if (constant.is_integer()) {
    if (wanted == Type::kPred) return constant.bits != 0 ? 1 : 0;
    if (is_integer(wanted) || is_bits(wanted)) return constant.bits & low_bits(bits_of(wanted));
    return std::nullopt;
  }
  const bool is_single = constant.kind == ConstantKind::kF32;
  if (wanted == Type::kF64 || wanted == (is_single ? Type::kB32 : Type::kB64)) return constant.bits;
  if (wanted != Type::kF32) return std::nullopt;
  if (is_single) return constant.bits;
  numerics::Conversion narrowing;
  narrowing.from = numerics::kF64;
  return numerics::float_to_float(constant.bits, narrowing);
}

std::optional<uint64_t> element_bits(syntax::Constant constant, Type wanted) {
  if (constant.is_integer() || !is_bits(wanted)) return operand_bits(constant, wanted);
  return constant.bits & low_bits(bits_of(wanted));
}

SourceError constant_mismatch(std::string_view where, syntax::Constant constant, Type wanted) {
  SourceError error{where, fmt::format("{} constant cannot be .{}", constant.is_integer() ? "an integer" : "this float",
                                       isa::name_of(wanted))};
  if (wanted == Type::kF32 || wanted == Type::kF64) {
    error.hint = "write a decimal point, as in 1.0, or the bits, as in 0f3F800000";
  } else if (!is_integer(wanted) && !is_bits(wanted) && wanted != Type::kPred) {
    error.hint = fmt::format("put its bits in a register with mov.b{}", bits_of(wanted));
  }
  return error;
}

}  // namespace ptxrun::ir
