// Checks written operands against a form's. Throws SourceError.
#pragma once

#include "interp/ir/declarations.h"

namespace ptxrun::ir {

/// Checks any operand but a label.
Operand check_operand(const Context& context, const isa::Mnemonic& mnemonic, const isa::OperandForm& form,
                      const syntax::Operand& written);

Value check_guard(const Context& context, const syntax::Scalar& written);

}  // namespace ptxrun::ir
