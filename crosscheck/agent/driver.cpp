#include "crosscheck/agent/driver.h"

#include <fmt/format.h>

#include <array>

namespace ptxrun::agent {

std::string name_of(CUresult result) {
  const char* name = nullptr;
  return cuGetErrorName(result, &name) == CUDA_SUCCESS ? name : fmt::format("error {}", +result);
}

void require(CUresult result, std::string_view what) {
  if (result != CUDA_SUCCESS) throw Unchecked{fmt::format("{} returned {}", what, name_of(result))};
}

CUcontext context_of(CUstream stream) {
  CUcontext context = nullptr;
  require(cuStreamGetCtx(stream, &context), "cuStreamGetCtx");
  return context;
}

DeviceInfo current_device() {
  const CUdevice device = PTXRUN_ASK(cuCtxGetDevice);
  std::array<char, 256> name{};
  require(cuDeviceGetName(name.data(), name.size(), device), "cuDeviceGetName");
  const int version = PTXRUN_ASK(cuDriverGetVersion);
  const int sm = 10 * PTXRUN_ASK(cuDeviceGetAttribute, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device) +
                 PTXRUN_ASK(cuDeviceGetAttribute, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
  return {name.data(), fmt::format("{}.{}", version / 1000, version % 1000 / 10), static_cast<unsigned>(sm)};
}

}  // namespace ptxrun::agent
