// Each pass attempts one kind of edit wherever it applies. docs/guides/reduce.md describes them.
#pragma once

#include "fuzz/reduce/classification.h"
#include "fuzz/reduce/search.h"

namespace ptxrun::reduce {

// In structure_passes.cpp.

/// The first pass reprints the PTX without comments and dead code. Returns false if only the original text fails.
bool normalize(Search& search);
void unpin(Search& search);
void drop_attributes(Search& search);
void shrink_launch(Search& search);
void isolate_threads(Search& search);
void drop_outputs(Search& search);
void drop_other_effects(Search& search);
void fold_branches(Search& search);
void break_loops(Search& search);
void inline_calls(Search& search);
void drop_parameters(Search& search);
/// The last pass gives the kernel buffers of just the right size, and plain names.
void finalize(Search& search);

// In value_passes.cpp.

/// Tests whether a value in the middle of the kernel is already wrong. If so, what follows it can go; if not, it is
/// loaded from a buffer, and what leads to it can go.
void bisect_values(Search& search);
void split_vector_registers(Search& search);
void load_operands(Search& search);
void bypass_instructions(Search& search);
void drop_modifiers(Search& search);
void simplify_spellings(Search& search);

}  // namespace ptxrun::reduce
