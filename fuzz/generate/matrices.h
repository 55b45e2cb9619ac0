// What the statements for mma, wmma and wgmma share.
#pragma once

#include "fuzz/generate/instruction.h"

namespace ptxrun::fuzz {

/// Null if the form has none of this name.
const isa::OperandForm* operand_named(const isa::Mnemonic& mnemonic, std::string_view name);

/// The registers of a vector operand, filled with the program's values as elements of `type`.
Operands fragment_for(Builder& b, const isa::Mnemonic& mnemonic, std::string_view name, isa::Type type, bool is_finite);

/// Results for the vector `d`, in braces and never as a vector register.
std::string result_list(Builder& b, const isa::Mnemonic& mnemonic);

/// Valid indexes for a sparse A.
std::string sparsity_metadata(Builder& b, const isa::Mnemonic& mnemonic);

}  // namespace ptxrun::fuzz
