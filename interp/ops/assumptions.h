#pragma once

#include "interp/ops/emitter.h"

namespace ptxrun::ops {

/// The registers on which the lanes of an aligned or uniform instruction must agree, as they must on its guard.
std::vector<const ir::Register*> uniform_registers(const ir::Instruction& instruction);
/// Those of the step's lanes in this warp that have the same values as the first.
Lanes agreeing_lanes(const Step& step, std::span<const Slot> slots, uint32_t warp);

/// Emits checks of what the instruction lets the compiler assume (.uni, .aligned, .nc). Only variations need them.
void check_assumptions(Emitter& emitter);

}  // namespace ptxrun::ops
