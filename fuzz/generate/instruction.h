#pragma once

#include "fuzz/generate/builder.h"

namespace ptxrun::fuzz {

/// Operands by their names in the form table. An empty one is left out.
using GivenOperands = std::map<std::string_view, std::string>;

/// Returns the operands of a mnemonic: those given, which must include any address, and for the rest the program's
/// values.
Operands operands_for(Builder& b, const Mnemonic& mnemonic, const GivenOperands& given = {}, bool is_guarded = false);

/// Emits the instruction with those operands.
void write_instruction(Builder& b, const Mnemonic& mnemonic, const GivenOperands& given = {});
/// Emits it, sometimes under a guard.
void write_guardable(Builder& b, const Mnemonic& mnemonic, const GivenOperands& given = {});

/// Whether ptxas allows it wide registers, registers of other types, and constants for predicates.
bool takes_odd_operands(const Mnemonic& mnemonic);

/// Returns an operand for .L2::cache_hint.
std::string cache_policy(Builder& b);

}  // namespace ptxrun::fuzz
