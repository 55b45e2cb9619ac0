// Initialization, the device and its primary context.
#include <cstdio>

#include "dropin/driver/state.h"
#include "interp/machine/profile.h"

using namespace ptxrun::dropin;
using ptxrun::machine::kHopper;

namespace {

CUresult call_on(CUdevice device, const std::function<CUresult(State&)>& body) {
  return call(Needs::kInit, [&](State& state) { return device == 0 ? body(state) : CUDA_ERROR_INVALID_DEVICE; });
}

CUresult reset(State& state) {
  state.modules.clear();
  state.views.clear();
  state.arrays.clear();
  state.mipmaps.clear();
  state.memory = ptxrun::machine::GlobalMemory();
  state.sticky_error = CUDA_SUCCESS;
  return CUDA_SUCCESS;
}

}  // namespace

CUresult cuInit(unsigned flags) {
  return call(Needs::kNothing,
              [&](State& state) { return flags == 0 ? give(&state.initialized, true) : CUDA_ERROR_INVALID_VALUE; });
}

CUresult cuDriverGetVersion(int* version) { return give(version, CUDA_VERSION); }

CUresult cuDeviceGetCount(int* count) {
  return call(Needs::kInit, [&](State& /*state*/) { return give(count, 1); });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return call_on(ordinal, [&](State& /*state*/) { return give(device, ordinal); });
}

CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
  return call_on(device, [&](State& /*state*/) {
    if (name == nullptr || length <= 0) return CUDA_ERROR_INVALID_VALUE;
    std::snprintf(name, static_cast<size_t>(length), "ptxrun sm_%u", kHopper.architecture.sm);
    return CUDA_SUCCESS;
  });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return call_on(device, [&](State& state) {
    if (context != nullptr) ++state.context_users;
    return give(context, &state.context);
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  return call_on(device, [](State& state) {
    if (state.context_users == 0) return CUDA_ERROR_INVALID_CONTEXT;
    return --state.context_users == 0 ? reset(state) : CUDA_SUCCESS;
  });
}

CUresult cuDevicePrimaryCtxReset(CUdevice device) { return call_on(device, reset); }

CUresult cuCtxSetCurrent(CUcontext context) {
  return call(Needs::kInit, [&](State& state) {
    return context == nullptr || context == &state.context ? give(&current_context(), context)
                                                           : CUDA_ERROR_INVALID_CONTEXT;
  });
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  return call(Needs::kInit, [&](State& /*state*/) { return give(context, current_context()); });
}

// Launches finish before they return, so there is only a fault to report.
CUresult cuCtxSynchronize() {
  return call(Needs::kContext, [](State& /*state*/) { return CUDA_SUCCESS; });
}
