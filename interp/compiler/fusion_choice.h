// Which products the driver fuses into which sums. docs/internals/contraction.md gives the rules.
#pragma once

#include <unordered_map>

#include "interp/compiler/value_flow.h"

namespace ptxrun::compiler {

bool is_float_arithmetic(const Instruction& instruction);

/// For each sum that absorbs a product, which of its two operands that is.
using Fusions = std::unordered_map<uint32_t, size_t>;

Fusions choose_fusions(const Function& function, const ValueFlow& flow);

}  // namespace ptxrun::compiler
