// What the statements for mma, wmma and wgmma share.
#pragma once

#include "fuzz/generate/instruction.h"

namespace ptxrun::fuzz {

/// Returns null if the form has none of this name.
const isa::OperandForm* operand_named(const Mnemonic& mnemonic, std::string_view name);

/// Returns the registers of a vector operand, filled with the program's values as elements of `type`.
Operands fragment_for(Builder& b, const Mnemonic& mnemonic, std::string_view name, Type type, bool is_finite);

/// Returns results for the vector `d`, in braces and never as a vector register.
std::string result_list(Builder& b, const Mnemonic& mnemonic);

/// Returns valid indexes for a sparse A.
std::string sparsity_metadata(Builder& b, const Mnemonic& mnemonic);

}  // namespace ptxrun::fuzz
