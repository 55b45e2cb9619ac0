#pragma once

#include "equiv/request.h"
#include "interp/launch/inputs/selection.h"

namespace ptxrun::equiv {

/// The functions that the selections name. If they involve a block, a trial has `threads` calls, or by default as few
/// as they need. Throws BadInput and InvalidPtx.
std::unique_ptr<Pair> pair_of_functions(BySide<Selection> code, std::optional<uint32_t> threads, uint32_t shared_bytes,
                                        const Request& request, const InterpreterOptions& options);

}  // namespace ptxrun::equiv
