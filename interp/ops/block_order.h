#pragma once

#include "interp/ops/emitter.h"

namespace ptxrun::ops {

/// Whether the instruction lets a kernel with no data race wait for another block, or tell in which order they ran.
/// The blocks of a kernel with none can run on several cores at once.
bool sees_block_order(Emitter& emitter);

/// For atom and red: whether it adds, compares or combines the bits of one integer of 32 or 64 bits.
bool is_commutative_update(const Emitter& emitter);
/// For the same.
bool has_used_result(Emitter& emitter);
/// For ld: whether it may be reading what another thread is about to write.
bool is_polling_load(const Emitter& emitter);

}  // namespace ptxrun::ops
