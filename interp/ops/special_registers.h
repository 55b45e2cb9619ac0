#pragma once

#include "interp/ops/emitter.h"

namespace ptxrun::ops {

inline bool is_clock(isa::Special id) { return id >= isa::Special::kClock && id <= isa::Special::kGlobaltimerHi; }

void read_special_register(Emitter& emitter, Slot to, const ir::Value& special);
/// What a thread would read now, for the debugger. `component` is also the number of a numbered register.
uint64_t special_value(isa::Special id, uint8_t component, const machine::Block& block, uint32_t thread);

}  // namespace ptxrun::ops
