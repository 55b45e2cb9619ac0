// Which context the runtime works in: the driver's current one, or else the primary one.
#pragma once

#include <cuda.h>

#include "dropin/runtime/errors.h"

namespace ptxrun::runtime {

/// The only device.
constexpr CUdevice kDevice = 0;

inline void require_device(int device) { require(device == kDevice, cudaErrorInvalidDevice); }

/// Calls cuInit.
void start_driver();
/// Unlike the driver, the runtime still knows this in a child that is forked later.
int device_count();

/// Starts the primary context if it is new or was reset.
CUcontext primary_context();

/// Whether the thread's context is one that the program made with the driver.
bool is_in_own_context();

/// Leaves a live context current.
void enter_context();

}  // namespace ptxrun::runtime
