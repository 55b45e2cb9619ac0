// A Driver API library that runs nothing, and misbehaves as $MISBEHAVE says: no_device, reject, crash, hang or fault.
// Otherwise it hands every buffer back unchanged, which is wrong for any kernel that writes.
#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop
#include <unistd.h>

#include <bit>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string_view>
#include <vector>

namespace {

std::map<CUdeviceptr, std::vector<std::byte>> allocations;

bool asked_to(std::string_view misbehave) {
  const char* const asked = std::getenv("MISBEHAVE");
  return asked != nullptr && asked == misbehave;
}

}  // namespace

CUresult cuInit(unsigned /*flags*/) { return asked_to("no_device") ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS; }
CUresult cuDeviceGet(CUdevice* /*device*/, int /*ordinal*/) { return CUDA_SUCCESS; }
CUresult cuDevicePrimaryCtxRetain(CUcontext* /*context*/, CUdevice /*device*/) { return CUDA_SUCCESS; }
CUresult cuCtxSetCurrent(CUcontext /*context*/) { return CUDA_SUCCESS; }
CUresult cuModuleGetFunction(CUfunction* /*function*/, CUmodule /*module*/, const char* /*name*/) {
  return CUDA_SUCCESS;
}
CUresult cuModuleUnload(CUmodule /*module*/) { return CUDA_SUCCESS; }

CUresult cuModuleLoadDataEx(CUmodule* /*module*/, const void* /*image*/, unsigned /*count*/, CUjit_option* /*keys*/,
                            void** /*values*/) {
  if (asked_to("crash")) std::raise(SIGSEGV);
  return asked_to("reject") ? CUDA_ERROR_INVALID_PTX : CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t size) {
  std::vector<std::byte> bytes(size + 1);
  *address = std::bit_cast<CUdeviceptr>(bytes.data());
  allocations[*address] = std::move(bytes);
  return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr address) {
  allocations.erase(address);
  return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t size) {
  std::memcpy(std::bit_cast<void*>(to), from, size);
  return CUDA_SUCCESS;
}

CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t size) {
  std::memcpy(to, std::bit_cast<void*>(from), size);
  return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction /*function*/, unsigned /*x*/, unsigned /*y*/, unsigned /*z*/, unsigned /*block_x*/,
                        unsigned /*block_y*/, unsigned /*block_z*/, unsigned /*shared*/, CUstream /*stream*/,
                        void** /*pointers*/, void** /*extra*/) {
  return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize() {
  if (asked_to("hang")) sleep(600);
  return asked_to("fault") ? CUDA_ERROR_ILLEGAL_ADDRESS : CUDA_SUCCESS;
}
