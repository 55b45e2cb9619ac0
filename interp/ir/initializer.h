#pragma once

#include "interp/ir/declarations.h"

namespace ptxrun::ir {

/// Fills in the variable's initial bytes and relocations, and its size if the declaration leaves that out.
void initialize(const Context& context, const syntax::Variable& declaration, Variable& variable);

}  // namespace ptxrun::ir
