#pragma once

#include "interp/isa/type.h"
#include "support/bytes.h"

namespace ptxrun::testing {

/// What one thread gives to an instruction's source number `operand`. The first threads cross the type's edge values
/// with each other, and the rest are random. The recorded digests depend on every one of these.
Uint128 operand_value(isa::Type type, uint32_t operand, uint32_t thread);

}  // namespace ptxrun::testing
