#pragma once

#include "interp/ops/emitter.h"

namespace ptxrun::ops {

/// Whether all of a warp must run it.
bool is_aligned(const ir::Instruction& instruction);
/// Whether the lanes that come to it together must agree on its guard and on its uniform_registers().
bool promises_uniformity(const ir::Instruction& instruction);
std::vector<const ir::Register*> uniform_registers(const ir::Instruction& instruction);
/// Those of the step's lanes in this warp that have the same values as the first.
machine::Lanes agreeing_lanes(const Step& step, std::span<const Slot> slots, uint32_t warp);

/// Emits checks of what the instruction promises the compiler (.uni, .aligned, .nc), which a plain run does not need.
void check_promises(Emitter& emitter);

}  // namespace ptxrun::ops
