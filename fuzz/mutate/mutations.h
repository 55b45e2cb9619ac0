// Each mutation returns false, and leaves the mutant as it was, if it does not apply at the spot.
// docs/guides/mutation.md describes them.
#pragma once

#include "fuzz/mutate/draft.h"

namespace ptxrun::mutate {

// In value_mutations.cpp. These work on one slot, so they come before those on stretches.

/// The compiler may compute an approximation of a constant otherwise than the GPU does, so it must never find one.
void hide_operands_of_approximations(Draft& draft);
bool apply_identity(Draft& draft, Spot spot);
bool rewrite_instruction(Draft& draft, Spot spot);
bool rewrite_access(Draft& draft, Spot spot);
bool add_twins(Draft& draft, Spot spot);

// In dead_mutations.cpp. These too work on one slot.

bool drop_dead_code(Draft& draft, Spot spot);
bool change_dead_code(Draft& draft, Spot spot);
bool add_dead_branch(Draft& draft, Spot spot);
bool fold_guard(Draft& draft, Spot spot);

// In control_mutations.cpp and outlining.cpp. These work on a stretch that begins at the spot.

bool add_guards(Draft& draft, Spot spot);
bool add_bypass(Draft& draft, Spot spot);
bool duplicate_in_branches(Draft& draft, Spot spot);
bool wrap_in_loop(Draft& draft, Spot spot);
bool wrap_in_switch(Draft& draft, Spot spot);
/// It must come after all the others, since it passes only the registers that the rest of the function names.
bool outline(Draft& draft, Spot spot);

}  // namespace ptxrun::mutate
