#pragma once

#include "interp/ir/declarations.h"

namespace ptxrun::ir {

/// The rules of ptxas that relate several parts of an instruction, which rows of the form table cannot express.
/// Throws SourceError.
void check_instruction_rules(const Context& context, const Instruction& instruction);

}  // namespace ptxrun::ir
