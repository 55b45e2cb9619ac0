// The instructions in which the compiler contradicts the manual. Their families' lowerings follow the compiler model;
// this adds ops that tell the launch's DepartureLog when that changes a value. Other instructions get no such ops.
#pragma once

#include "interp/isa/compilers.h"
#include "interp/ops/families.h"

namespace ptxrun::ops {

using isa::Departure;

inline bool departs(const Emitter& emitter, Departure departure) {
  return isa::departs(emitter.options().profile.compiler, departure);
}

/// Emits what must come before the instruction's own ops, and returns what emits the rest after them.
std::function<void()> watch_departures(Emitter& emitter, Lowering lowering);

/// For the `selp` that contraction puts in the place of a sum that should not have been fused.
void watch_forbidden_fusion(Emitter& emitter);

}  // namespace ptxrun::ops
