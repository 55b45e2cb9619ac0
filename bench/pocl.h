#pragma once

#include <optional>

#include "bench/launcher.h"

namespace ptxrun::bench {

/// Runs the kernel on one core. Nothing if PoCL is not installed, or the kernel has no port.
std::optional<Timed> run_on_pocl(const Workload& workload, const std::vector<Word>& input);

}  // namespace ptxrun::bench
