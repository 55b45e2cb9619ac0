// How much memory the host lets this process have.
#pragma once

#include <cstdint>

namespace ptxrun::dropin {

struct HostLimits {
  uint64_t total;
  uint64_t available;  ///< What it could still allocate and write to, without swapping.
};

/// The tightest of the machine's memory, its control groups' limits, `ulimit -v` and `ulimit -d`.
HostLimits host_limits();

}  // namespace ptxrun::dropin
