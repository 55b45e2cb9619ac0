#pragma once

#include "equiv/request.h"
#include "interp/launch/case.h"

namespace ptxrun::equiv {

/// Runs the launches a few times, to learn their length and which buffers can vary. Throws BadInput, InvalidPtx and
/// CannotRunHere.
std::unique_ptr<Pair> pair_of_launches(const BySide<Case>& cases, const Request& request,
                                       const InterpreterOptions& options);

}  // namespace ptxrun::equiv
