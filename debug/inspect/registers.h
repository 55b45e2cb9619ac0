// What a function's text says about its registers.
#pragma once

#include "debug/inspect/value.h"

namespace ptxrun::debug {

/// The type to show each of the function's registers in, by index. A bit-size register has the type that instructions
/// use it as, and an address has the state space that it is used in. Where uses differ, those around `here` decide.
std::vector<ValueType> register_types(const ir::Function& function, const ir::Instruction* here);

/// The function's instructions, in the order in which they tell what a name means at `here`: those of the braces
/// around it, from the inside out, and then the rest, the nearest earlier ones first.
std::vector<const ir::Instruction*> by_visibility(const ir::Function& function, const ir::Instruction* here);

}  // namespace ptxrun::debug
