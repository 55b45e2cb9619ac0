#pragma once

#include "interp/ops/emitter.h"

namespace ptxrun::ops {

/// Emits checks of what the instruction promises the compiler (.uni, .aligned, .nc), which a plain run does not need.
void check_promises(Emitter& emitter);

}  // namespace ptxrun::ops
