#include "dropin/runtime/contexts.h"

#include <atomic>

#include "dropin/runtime/driver.h"

namespace ptxrun::runtime {
namespace {

/// Once it is set, the runtime holds one reference.
std::atomic<CUcontext> retained_primary = nullptr;

std::atomic<int> counted_devices = 0;

bool primary_is_active() {
  unsigned flags = 0;
  int is_active = 0;
  driver(cuDevicePrimaryCtxGetState, kDevice, &flags, &is_active);
  return is_active != 0;
}

}  // namespace

void start_driver() {
  driver(cuInit, 0);
  if (counted_devices == 0) counted_devices = ask(cuDeviceGetCount);
}

int device_count() {
  if (counted_devices == 0) start_driver();
  return counted_devices;
}

CUcontext primary_context() {
  if (retained_primary == nullptr || !primary_is_active()) {
    const bool was_retained = retained_primary.exchange(ask(cuDevicePrimaryCtxRetain, kDevice)) != nullptr;
    if (was_retained) driver(cuDevicePrimaryCtxRelease, kDevice);
  }
  return retained_primary;
}

bool is_in_own_context() {
  CUcontext current = ask(cuCtxGetCurrent);
  if (current == nullptr || current == retained_primary) return false;
  // The program may have retained the primary context before the runtime did.
  return !primary_is_active() || current != primary_context();
}

void enter_context() {
  if (!is_in_own_context()) driver(cuCtxSetCurrent, primary_context());
  follow_managed_variables();
}

}  // namespace ptxrun::runtime
