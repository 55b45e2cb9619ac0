#pragma once

#include "interp/ops/emitter.h"

namespace ptxrun::ops {

void read_special_register(Emitter& emitter, Slot to, const ir::Value& special);
/// The address of `offset` in the running block's shared memory.
void read_shared_address(Emitter& emitter, Slot to, uint64_t offset);

}  // namespace ptxrun::ops
