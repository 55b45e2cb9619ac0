#pragma once

#include "interp/ops/emitter.h"

namespace ptxrun::ops {

/// suld, sust and sured.
void lower_surface_access(Emitter& emitter);

}  // namespace ptxrun::ops
