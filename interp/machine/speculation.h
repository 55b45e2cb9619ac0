// Runs a launch on several cores, with the very results of one.
//
// An epoch is a range of clusters that workers run side by side. Each logs the global memory that it uses, and defers
// what must happen in order. If no two of them conflict, the deferred effects are applied in the order of the clusters.
// Otherwise, and after any fault, memory is put back as it was, and those clusters run again in order.
#pragma once

#include "interp/machine/deferred_effects.h"
#include "interp/machine/grid.h"

namespace ptxrun::machine {

/// What a Grid has while it speculates.
struct Speculator {
  AccessLog accesses;
  DeferredEffects effects;
  std::function<void()> check_in = {};  ///< Throws Misspeculation.
};

/// Runs all the clusters of `grid`, which takes those that must run in order itself. Throws Fault.
void run_on_cores(Grid& grid, uint32_t cores);

}  // namespace ptxrun::machine
