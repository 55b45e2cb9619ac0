// Directives that tune a function, and pragmas. Throws SourceError.
#pragma once

#include "interp/ir/declarations.h"

namespace ptxrun::ir {

void apply_directives(const Context& context, const syntax::Signature& signature, Function& function);
void check_pragma(const Context& context, const syntax::Pragma& pragma);

}  // namespace ptxrun::ir
