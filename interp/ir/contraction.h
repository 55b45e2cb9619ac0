#pragma once

#include "interp/ir/function_rewriter.h"

namespace ptxrun::ir {

/// Fuses multiplications with additions, and divides by constants, as the driver's compiler does above level 0.
/// docs/internals/contraction.md gives the rule. Null if nothing changes.
std::unique_ptr<RewrittenFunction> contract(const Function& function);

}  // namespace ptxrun::ir
