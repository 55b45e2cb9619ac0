// What the agent does about each call of the Driver API.
#pragma once

#include "crosscheck/agent/launches.h"

namespace ptxrun::agent {

/// One call of the program's, as CUPTI shows it.
struct Call {
  const void* packed = nullptr;  ///< A structure with each of its arguments, in order.
  bool is_per_thread = false;    ///< For it, the null stream is the thread's own.
};

struct Interest {
  bool passes_gate = false;  ///< The call may change the GPU's memory.
  /// These may throw anything. `after` is only for a call that succeeded.
  std::unique_ptr<Attendant> (*before)(const Call&) = nullptr;
  void (*after)(const Call&) = nullptr;
};

/// `name` is the call's symbol, less any suffix for per-thread streams.
std::optional<Interest> interest_in(std::string_view name);
void on_context_destroyed(CUcontext context);

}  // namespace ptxrun::agent
