#pragma once

#include "interp/ops/emitter.h"

namespace ptxrun::ops {

void read_special_register(Emitter& emitter, Slot to, const ir::Value& special);

}  // namespace ptxrun::ops
