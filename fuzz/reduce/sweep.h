// Dead-code elimination.
#pragma once

#include "fuzz/reduce/draft.h"
#include "fuzz/reduce/flow.h"

namespace ptxrun::reduce {

/// Removes all that no effect depends on, unless it is pinned: instructions, branches and whole loops, labels,
/// declarations, functions, files, the kernel's parameters and their buffers.
void sweep(Draft& draft);

/// Whether the statement would stay though nothing read its results.
bool stays_for_effect(const Draft& draft, const Flow& flow, uint32_t index);

/// Makes a branch or a guarded instruction always go one way. `choice` counts among its successors.
void decide(Draft& draft, Place place, size_t choice);

}  // namespace ptxrun::reduce
