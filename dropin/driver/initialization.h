// cuInit, and the CUDA_ variables that it reads.
#pragma once

namespace ptxrun::dropin {

/// Whether CUDA_LAUNCH_BLOCKING makes a launch wait for its kernel or graph, and return its error.
bool launches_block();

}  // namespace ptxrun::dropin
