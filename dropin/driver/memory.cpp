// Device memory and copies.
#include <cstring>

#include "dropin/driver/state.h"

using namespace ptxrun::dropin;
using ptxrun::machine::GlobalMemory;

namespace {

/// Null unless the whole range lies in one allocation.
std::byte* host_memory(const State& state, CUdeviceptr address, size_t size) {
  const ptxrun::machine::Region region = state.memory.region_near(address);
  return region.contains(address, size) ? region.at(address) : nullptr;
}

CUresult copy_bytes(void* to, const void* from, size_t size) {
  if (size == 0) return CUDA_SUCCESS;
  if (to == nullptr || from == nullptr) return CUDA_ERROR_INVALID_VALUE;
  std::memmove(to, from, size);
  return CUDA_SUCCESS;
}

template <class T>
CUresult fill(CUdeviceptr address, T value, size_t count) {
  return call(Needs::kContext, [&](State& state) {
    std::byte* const to = count <= SIZE_MAX / sizeof(T) ? host_memory(state, address, count * sizeof(T)) : nullptr;
    if (to == nullptr || address % sizeof(T) != 0) return CUDA_ERROR_INVALID_VALUE;
    for (size_t i = 0; i < count; ++i) ptxrun::store_as(to + i * sizeof(T), value);
    return CUDA_SUCCESS;
  });
}

}  // namespace

CUresult cuMemAlloc(CUdeviceptr* address, size_t size) {
  return call(Needs::kContext, [&](State& state) {
    if (address == nullptr || size == 0) return CUDA_ERROR_INVALID_VALUE;
    const auto allocated = state.memory.allocate(size, GlobalMemory::Kind::kBuffer, "a buffer from cuMemAlloc");
    return allocated ? give(address, *allocated) : CUDA_ERROR_OUT_OF_MEMORY;
  });
}

CUresult cuMemFree(CUdeviceptr address) {
  return call(Needs::kContext, [&](State& state) {
    return address == 0 || state.memory.free(address, GlobalMemory::Kind::kBuffer) ? CUDA_SUCCESS
                                                                                   : CUDA_ERROR_INVALID_VALUE;
  });
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t size) {
  return call(Needs::kContext, [&](State& state) { return copy_bytes(host_memory(state, to, size), from, size); });
}

CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t size) {
  return call(Needs::kContext, [&](State& state) { return copy_bytes(to, host_memory(state, from, size), size); });
}

CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t size) {
  return call(Needs::kContext, [&](State& state) {
    return copy_bytes(host_memory(state, to, size), host_memory(state, from, size), size);
  });
}

CUresult cuMemsetD8(CUdeviceptr to, unsigned char value, size_t count) { return fill(to, value, count); }
CUresult cuMemsetD16(CUdeviceptr to, unsigned short value, size_t count) { return fill(to, value, count); }
CUresult cuMemsetD32(CUdeviceptr to, unsigned value, size_t count) { return fill(to, value, count); }
