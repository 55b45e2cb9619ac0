#pragma once

#include "interp/compiler/function_rewriter.h"
#include "interp/isa/profile.h"

namespace ptxrun::compiler {

/// Fuses multiplications with additions, and divides by constants, as the GPU's compiler does above level 0.
/// docs/internals/contraction.md gives the rule. Null if nothing changes.
std::unique_ptr<RewrittenFunction> contract(const Function& function, const isa::Profile& gpu);

}  // namespace ptxrun::compiler
