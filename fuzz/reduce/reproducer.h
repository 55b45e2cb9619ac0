#pragma once

#include "interp/launch/launch.h"
#include "support/child_process.h"

namespace ptxrun::reduce {

/// How a reproducer compiles the kernel and checks its results.
struct Reproduction {
  unsigned level = 4;
  Seconds deadline{60};
  /// For each buffer, the bytes that may hold anything. It may be shorter than the buffers.
  std::vector<std::vector<bool>> unspecified = {};
};

/// Returns a C++ program that makes the launch through the Driver API, and compares the results with `expected` if that
/// finished. The launch must have passed `verify`.
std::string reproducer_for(const Launch& launch, const Outcome& expected, const Reproduction& how);

}  // namespace ptxrun::reduce
