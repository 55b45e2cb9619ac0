#pragma once

#include "interp/ops/emitter.h"

namespace ptxrun::ops {

void read_special_register(Emitter& emitter, Slot to, const ir::Value& special);
/// What a thread would read now, for the debugger. `component` is also the number of a numbered register.
uint64_t special_value(isa::Special id, uint8_t component, const machine::Block& block, uint32_t thread);
/// The address of `offset` in the running block's shared memory.
void read_shared_address(Emitter& emitter, Slot to, uint64_t offset);

}  // namespace ptxrun::ops
