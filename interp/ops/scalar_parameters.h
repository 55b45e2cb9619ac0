#pragma once

#include <unordered_set>

#include "interp/ir/control_flow.h"

namespace ptxrun::ops {

/// The .param variables of a function and of its calls that can live in a register: those of 4 or 8 bytes that are
/// only ever loaded, stored and passed whole. Each but an input must also be written in the basic block that reads or
/// returns it.
std::unordered_set<const ir::Variable*> scalar_parameters(const ir::Function& function, const ir::ControlFlow& flow);

}  // namespace ptxrun::ops
