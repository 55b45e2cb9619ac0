// The kernels and variables that nvcc's code registers, by their addresses on the host. These functions need a context.
#pragma once

#include <cuda.h>

namespace ptxrun::runtime {

/// The kernel whose host stub is `entry`.
CUkernel kernel_of(const void* entry);

/// The function in the current context that `entry` stands for: a host stub, or a handle of the driver's.
CUfunction function_of(const void* entry);

/// The host stub of a function. A function with no stub stands for itself.
const void* entry_of(CUfunction function);

struct Variable {
  CUdeviceptr address = 0;
  size_t size = 0;
};

Variable variable_of(const void* symbol);

/// Each context has its own managed variables, and a reset makes new ones. Points the host at the current context's.
void follow_managed_variables();

}  // namespace ptxrun::runtime
