// cuInit, and the CUDA_ variables that it reads.
#pragma once

namespace ptxrun::dropin {

/// Whether CUDA_LAUNCH_BLOCKING makes a launch wait for its kernel or graph, and return its error.
bool launches_block();
/// Whether this process was forked after cuInit, and so must not touch the driver's state.
bool is_after_fork();

}  // namespace ptxrun::dropin
