#pragma once

#include "interp/ir/declarations.h"

namespace ptxrun::ir {

/// The operands of a call: results, callee, inputs. `indirect` is the signature that an indirect call's last operand
/// stands for. Throws SourceError.
std::vector<Operand> check_call(const Context& context, const syntax::Call& call, const Signature* indirect);

}  // namespace ptxrun::ir
