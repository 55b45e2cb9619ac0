#pragma once

#include "interp/ops/emitter.h"

namespace ptxrun::ops {

void lower_call(Emitter& emitter);
void return_from_call(const Op& op, const Step& step);

}  // namespace ptxrun::ops
