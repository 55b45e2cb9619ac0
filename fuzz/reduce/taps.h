// Edits that give the kernel new buffers, each with one element for each thread. They let a value be watched where it
// is made, or be loaded as the interpreter computed it.
#pragma once

#include <span>

#include "fuzz/reduce/draft.h"

namespace ptxrun::reduce {

/// Runs a launch on the interpreter.
using Runner = std::function<Outcome(const Launch&)>;

/// Stores the results of one of the kernel's statements, and lets every other output go.
void watch(Draft& draft, uint32_t id);

/// Replaces statements of the kernel by loads of the last values that they gave.
bool supply(Draft& draft, std::span<const uint32_t> ids, const Runner& run);

/// Replaces a statement of the kernel by the constants that it gave the first thread.
bool fold(Draft& draft, uint32_t id, const Runner& run);

/// A run of the launch's threads, counted through the whole grid.
struct Threads {
  uint64_t first = 0;
  uint32_t blocks = 1;
  uint32_t per_block = 1;
};

/// Moves the kernel's plain loads and stores to new buffers, and launches it with only these threads' values.
bool isolate(Draft& draft, Threads threads, const Runner& run);

}  // namespace ptxrun::reduce
