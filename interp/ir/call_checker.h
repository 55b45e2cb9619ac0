#pragma once

#include "interp/ir/declarations.h"

namespace ptxrun::ir {

const isa::Mnemonic& call_mnemonic(const syntax::Call& call);

/// Why a function is missing, if it is one that only OptiX provides; otherwise `usual`.
std::string hint_for_missing_function(std::string_view name, std::string usual);

/// The operands of a call: results, callee, inputs. `indirect` is the signature that an indirect call's last operand
/// stands for. Throws SourceError.
std::vector<Operand> check_call(const Context& context, const syntax::Call& call, const Signature* indirect);

}  // namespace ptxrun::ir
