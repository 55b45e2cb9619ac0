// Changes to a draft. Each leaves dead code for sweep(), and validity for the checker to judge.
#pragma once

#include "fuzz/reduce/draft.h"

namespace ptxrun::reduce {

Term constant_term(uint64_t bits, Type type);

/// Makes the readers of a `mov` read its source, where they can.
void propagate(Place copy);

/// Puts a `mov` in the statement's stead, and propagates it.
void replace_by_copy(Draft& draft, Place place, Term to, Term from, Type type);

/// Gives one source a register of its own, set just before the statement. Returns the id of what sets it.
uint32_t split_source(Draft& draft, Place place, size_t operand, size_t term);

/// Replaces a load by what the last store to the same address stored.
bool forward_store(Draft& draft, Place load);

/// Removes the jumps that lead back over a statement, so that it runs at most once. False if there are none.
bool break_loops_around(Place place);

/// Replaces a function's vector registers by scalar ones, unless they are parameters or arguments.
void split_vectors(Draft& draft, Function& function);

/// Replaces a direct call by the function's body, with registers for its parameters.
bool inline_call(Draft& draft, Place call);

/// Takes a parameter from a function and from every call to it. Results are counted first.
void drop_parameter(Draft& draft, const std::string& function, size_t number);

/// Numbers registers, labels and added buffers in order of appearance.
void rename_plainly(Draft& draft);

}  // namespace ptxrun::reduce
