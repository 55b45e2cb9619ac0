// Each pass tries one kind of move wherever it applies.
#pragma once

#include "fuzz/reduce/search.h"
#include "fuzz/reduce/sites.h"

namespace ptxrun::reduce {

// In structure_passes.cpp.

/// Takes the first step, which drops comments and dead code. False if only the original text fails.
bool tidy(Search& search);
void unpin(Search& search);
void drop_attributes(Search& search);
void shrink_launch(Search& search);
void isolate_threads(Search& search);
void drop_outputs(Search& search);
void drop_other_effects(Search& search);
void decide_conditions(Search& search);
void break_loops(Search& search);
void inline_calls(Search& search);
void drop_parameters(Search& search);
/// The last step: new buffers of just the right size, and plain names.
void present(Search& search);

// In value_passes.cpp.

/// Asks of one value after another whether it is wrong already, and else supplies it. Each answer halves the kernel.
void divide_values(Search& search);
void split_vector_registers(Search& search);
void supply_operands(Search& search);
void bypass_instructions(Search& search);
void drop_modifiers(Search& search);
void simplify_spellings(Search& search);

}  // namespace ptxrun::reduce
