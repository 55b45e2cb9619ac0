#pragma once

#include "dropin/driver/work.h"

namespace ptxrun::dropin {

/// Runs the launch, and returns true, if its kernel is one of dropin/host_kernel.h.
bool run_if_host_kernel(const KernelLaunch& launch);

}  // namespace ptxrun::dropin
