// Finds the forms that a written instruction can be read as.
#pragma once

#include "interp/ir/program.h"

namespace ptxrun::ir {

struct FormMatch {
  const isa::Mnemonic* mnemonic = nullptr;
  /// For each operand of the form, the written operand that fills it, or null.
  std::vector<const syntax::Operand*> operands;
};

/// The matches that suit the operand count and the module's target; at least one. Throws SourceError.
std::vector<FormMatch> find_matches(Module& module, const syntax::Instruction& written);

}  // namespace ptxrun::ir
