#pragma once

#include "gpu/gpu.h"
#include "gpu/verdict/expectation.h"
#include "gpu/verdict/first_difference.h"

namespace ptxrun {

/// Finds the instruction behind a wrong result, by running the kernel with probes on both sides. `wrong` is the GPU's
/// outcome under `failing`. A value that also differs under `passing`, if there is one, is not blamed.
FirstDifference watch(Gpu& gpu, Expectation& expectation, const Outcome& wrong, const Compilation& failing,
                      const std::optional<Compilation>& passing);

}  // namespace ptxrun
