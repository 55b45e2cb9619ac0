// What a function's text says about its registers.
#pragma once

#include "debug/inspect/value.h"

namespace ptxrun::debug {

/// For each of the function's registers, by index: its declared type, or for a bit-size one the type that instructions
/// use it as; and the state space of the addresses that it serves as. Where uses differ, those before `here` count.
std::vector<ValueType> register_types(const ir::Function& function, const ir::Instruction* here);

/// The function's instructions, in the order in which they tell what a name means at `here`: those of the braces
/// around it, from the inside out, and then the rest, the nearest earlier ones first.
std::vector<const ir::Instruction*> by_visibility(const ir::Function& function, const ir::Instruction* here);

}  // namespace ptxrun::debug
