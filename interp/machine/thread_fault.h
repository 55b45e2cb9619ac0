#pragma once

#include <cstdint>
#include <string>

#include "support/fault.h"

namespace ptxrun::machine {

/// Thrown by a handler. The block adds where the thread stands and throws a Fault.
struct ThreadFault {
  FaultKind kind;
  uint32_t thread;
  std::string message;
};

}  // namespace ptxrun::machine
