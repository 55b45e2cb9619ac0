#pragma once

#include "interp/ops/emitter.h"

namespace ptxrun::ops {

void lower_load(Emitter& emitter);
void lower_store(Emitter& emitter);

}  // namespace ptxrun::ops
