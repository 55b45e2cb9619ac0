// Compilers declare floats as bits, and the halves of CUDA C++ as structures. Only the code tells what they hold.
#pragma once

#include <optional>

#include "interp/ir/link.h"

namespace ptxrun {

/// The scalar type, of the parameter's size, that instructions read an input as, or write a result as. Copies and calls
/// are followed. An integer's sign is not known, so its type is unsigned. Nothing if no instruction tells, or they
/// disagree.
std::optional<isa::Type> type_in_use(const ir::Program& program, const ir::Function& function,
                                     const ir::Parameter& parameter, bool is_result);

}  // namespace ptxrun
