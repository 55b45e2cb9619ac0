#pragma once

#include "interp/ir/declarations.h"

namespace ptxrun::ir {

/// Builds the body of context.function, whose parameters are in the innermost scope.
void check_body(const Context& context, const std::vector<syntax::Statement>& statements, Diagnostics& diagnostics);

}  // namespace ptxrun::ir
