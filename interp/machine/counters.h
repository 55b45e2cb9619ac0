// What coverage counts. A kernel that is lowered as counted keeps its ops, its shortcuts and its cores, and adds the
// size of each group to a counter as it goes. Counter 0 takes what is not wanted, and each function's come after it.
#pragma once

#include <cstdint>

#include "interp/ir/program.h"

namespace ptxrun::machine {

// These are relative to a function's first counter.

/// Counts the threads that came to the instruction with this index.
constexpr uint32_t arrivals_counter(size_t instruction) { return static_cast<uint32_t>(2 * instruction); }
/// Counts those that passed its guard or, for a `selp` with none, that chose its first value.
constexpr uint32_t passes_counter(size_t instruction) { return arrivals_counter(instruction) + 1; }
/// The targets of each `brx.idx` have a counter each, in the order of the body.
inline uint32_t first_target_counter(const ir::Function& function, size_t instruction) {
  size_t counter = arrivals_counter(function.body.size());
  for (size_t i = 0; i < instruction; ++i) {
    if (function.body[i].is(Opcode::kBrxIdx)) counter += function.body[i].operands.back().labels.size();
  }
  return static_cast<uint32_t>(counter);
}
inline uint32_t counter_count(const ir::Function& function) {
  return first_target_counter(function, function.body.size());
}

}  // namespace ptxrun::machine
