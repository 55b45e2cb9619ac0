// Every symbol of the Driver API.
#pragma once

#include <span>

namespace ptxrun::dropin {

struct EntryPoint {
  const char* name;
  int version;  ///< The CUDA release that introduced it.
  bool is_per_thread;
  int (*function)();
};

/// Those of one name are in the order of their versions.
std::span<const EntryPoint> entry_points();

/// Complains, and returns CUDA_ERROR_NOT_SUPPORTED.
int not_implemented(const char* symbol);

}  // namespace ptxrun::dropin
