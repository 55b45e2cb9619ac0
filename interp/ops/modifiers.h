// From an instruction's types and modifiers to the parameters of numerics.
#pragma once

#include "interp/numerics/atomic.h"
#include "interp/numerics/convert.h"
#include "interp/numerics/float_unit.h"
#include "interp/ops/lanewise.h"

namespace ptxrun::ops {

inline numerics::IntegerFormat integer_format_of(Type type) {
  return {static_cast<uint8_t>(isa::bits_of(type)), isa::is_signed(type)};
}

inline bool is_floating(Type type) { return !isa::is_integer(type) && !isa::is_bits(type); }
/// Of a float type, or of each half of a pair.
numerics::Format format_of(Type type);
bool is_pair(Type type);

numerics::Rounding rounding_of(const Emitter& emitter);
/// .ftz, which targets before sm_20 imply for f32.
bool flushes(const Emitter& emitter, Type type);
numerics::FloatMode float_mode_of(const Emitter& emitter);
/// The relations for which the instruction's comparison holds.
uint32_t relations_of(const Emitter& emitter);

numerics::AtomicMode::Operation atomic_operation_of(const Emitter& emitter);
numerics::AtomicMode atomic_mode_of(numerics::AtomicMode::Operation operation, Type type);

/// For a function of the instruction's operands and its FloatMode.
template <auto Function>
void lower_soft(Emitter& emitter) {
  threadwise<Function>(emitter, emitter.all_slots(), float_mode_of(emitter));
}

}  // namespace ptxrun::ops
