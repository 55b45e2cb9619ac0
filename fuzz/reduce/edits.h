// Edits of a program. They may leave dead code or invalid PTX: the search removes the one and discards the other.
#pragma once

#include "fuzz/reduce/flow.h"

namespace ptxrun::reduce {

Term constant_term(uint64_t bits, Type type);

/// Makes the readers of a `mov` read its source, where they can.
void propagate(Cursor copy);

/// Replaces the statement with a `mov`, and propagates it.
void replace_by_copy(EditableProgram& program, Cursor cursor, Term to, Term from, Type type);

/// Gives one source a register of its own, set just before the statement. Returns the id of that copy.
uint32_t split_source(EditableProgram& program, Cursor cursor, size_t operand, size_t term);

/// Replaces a load by what the last store to the same address stored.
bool forward_store(EditableProgram& program, Cursor load);

/// Removes the jumps that lead back over a statement, so that it runs at most once. Returns false if there are none.
bool break_loops_around(Cursor cursor);

/// Replaces a function's vector registers by scalar ones, unless they are parameters or arguments.
void split_vectors(EditableProgram& program, Function& function);

/// Replaces a direct call by the function's body, with registers for its parameters.
bool inline_call(EditableProgram& program, Cursor call);

/// Removes a parameter from a function and from every call to it. Results are counted first.
void drop_parameter(EditableProgram& program, const std::string& function, size_t number);

/// Removes all that no side effect depends on, unless it is pinned: instructions, branches and whole loops, labels,
/// declarations, functions, files, the kernel's parameters and their buffers.
void eliminate_dead_code(EditableProgram& program);

/// Whether the statement would be kept even if nothing read its results.
bool stays_for_effect(const EditableProgram& program, const Flow& flow, uint32_t index);

/// Makes a branch or a guarded instruction always go one way. `choice` is an index into its successors.
void fold_branch(EditableProgram& program, Cursor cursor, size_t choice);

/// Numbers registers, labels and added buffers in order of appearance.
void rename_plainly(EditableProgram& program);

}  // namespace ptxrun::reduce
