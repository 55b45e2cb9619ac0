#pragma once

#include "interp/isa/mnemonic.h"
#include "support/text.h"

namespace ptxrun::isa {

/// Whether the form's operand may be written, given the mnemonic's modifiers.
inline bool is_written_with(const OperandForm& operand, const Mnemonic& mnemonic) {
  return operand.only_with.empty() ||
         std::ranges::any_of(split(operand.only_with, '|'), [&](std::string_view word) { return mnemonic.has(word); });
}

}  // namespace ptxrun::isa
