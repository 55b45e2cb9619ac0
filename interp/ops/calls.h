#pragma once

#include "interp/ops/emitter.h"

namespace ptxrun::ops {

void lower_call(Emitter& emitter);
Handler<NoParameters> return_handler(const Options& options);

}  // namespace ptxrun::ops
