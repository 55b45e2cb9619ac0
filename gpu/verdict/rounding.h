// Tells contraction from a miscompile where our model of the driver has missed it. The difference must vanish once
// every rounding is written out, and must also be about as small as other roundings would make it.
#pragma once

#include "interp/interpreter.h"

namespace ptxrun {

/// Whether our model of the driver's contraction changes any instruction.
bool model_contracts(const ir::Program& program, const isa::Profile& gpu);

/// The launch with `.rn` written wherever the compiler could fuse. Nothing if there is no product and sum to fuse.
std::optional<Launch> with_rounding_pinned(const Launch& launch, const ir::Program& program);

/// Whether rounding the products differently could have turned `expected` into `actual`. Pinning alone does not show
/// that, since it may also hide a bug.
bool is_within_rounding(const Launch& launch, const ir::Program& program, const InterpreterOptions& options,
                        const Outcome& expected, const Outcome& actual);

}  // namespace ptxrun
