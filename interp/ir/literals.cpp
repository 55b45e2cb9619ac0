#include "interp/ir/literals.h"

#include "interp/isa/compilers.h"
#include "interp/numerics/convert.h"

namespace ptxrun::ir {

uint64_t widened_literal(uint64_t bits) {
  numerics::Conversion widening;
  widening.to = numerics::kF64;
  return numerics::float_to_float(bits, widening);
}

uint64_t bits_of_constant(const Value& constant, const isa::CompilerModel& compiler) {
  const bool is_widened = constant.is_f32_literal && !departs(compiler, isa::Departure::kF32Literal);
  return is_widened ? widened_literal(constant.bits) : constant.bits;
}

}  // namespace ptxrun::ir
