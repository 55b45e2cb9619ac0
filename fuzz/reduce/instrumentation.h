// Edits that give the kernel new buffers, each with one element for each thread. With them, a value can be stored where
// it is computed, or be loaded as the interpreter computed it.
#pragma once

#include "fuzz/reduce/editable_program.h"

namespace ptxrun::reduce {

/// Runs a launch on the interpreter.
using Runner = std::function<Outcome(const Launch&)>;

/// Stores the results of one of the kernel's statements, and releases every other output.
void store_only(EditableProgram& program, uint32_t id);

/// Replaces statements of the kernel by loads of the last values that they gave.
bool replace_by_loads(EditableProgram& program, Ids ids, const Runner& run);

/// Replaces a statement of the kernel by the constant that it gave the first thread.
bool fold_constant(EditableProgram& program, uint32_t id, const Runner& run);

/// A range of the launch's threads, numbered through the whole grid.
struct Threads {
  uint64_t first = 0;
  uint32_t blocks = 1;
  uint32_t per_block = 1;
};

/// Moves the kernel's plain loads and stores to new buffers, and launches it with only these threads' values.
bool isolate(EditableProgram& program, Threads threads, const Runner& run);

}  // namespace ptxrun::reduce
