#pragma once

#include "interp/compiler/function_rewriter.h"

namespace ptxrun::compiler {

/// Fuses multiplications with additions, and divides by constants, as the driver's compiler does above level 0.
/// docs/internals/contraction.md gives the rule. Null if nothing changes.
std::unique_ptr<RewrittenFunction> contract(const Function& function);

}  // namespace ptxrun::compiler
