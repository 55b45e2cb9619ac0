#pragma once

#include "interp/ops/families.h"

namespace ptxrun::ops {

/// Lowers the instruction, and then lets the options' variations change what the manual leaves undefined in its
/// results.
void lower_with_undefined_results(Emitter& emitter, Lowering lowering);

}  // namespace ptxrun::ops
