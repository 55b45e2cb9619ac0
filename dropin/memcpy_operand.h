// The source and destination of a CUDA_MEMCPY3D, which is the form that both libraries give to every copy.
#pragma once

#include <cuda.h>

#include <array>
#include <bit>
#include <tuple>

namespace ptxrun::dropin {

/// A size or a position: bytes in a row, rows in a plane, and planes.
using Box = std::array<size_t, 3>;

struct MemcpyOperand {
  CUmemorytype type = CU_MEMORYTYPE_HOST;
  const void* host = nullptr;
  CUdeviceptr device = 0;
  CUarray array = nullptr;
  Box origin = {};
  size_t pitch = 0;
  size_t height = 0;

  CUdeviceptr address() const { return type == CU_MEMORYTYPE_HOST ? std::bit_cast<CUdeviceptr>(host) : device; }
};

inline CUDA_MEMCPY3D memcpy_between(const MemcpyOperand& to, const MemcpyOperand& from, const Box& box) {
  CUDA_MEMCPY3D copy{};
  std::tie(copy.srcMemoryType, copy.srcHost, copy.srcDevice, copy.srcArray, copy.srcPitch, copy.srcHeight) =
      std::tuple(from.type, from.host, from.device, from.array, from.pitch, from.height);
  std::tie(copy.dstMemoryType, copy.dstHost, copy.dstDevice, copy.dstArray, copy.dstPitch, copy.dstHeight) =
      std::tuple(to.type, const_cast<void*>(to.host), to.device, to.array, to.pitch, to.height);
  std::tie(copy.srcXInBytes, copy.srcY, copy.srcZ) = std::tuple_cat(from.origin);
  std::tie(copy.dstXInBytes, copy.dstY, copy.dstZ) = std::tuple_cat(to.origin);
  std::tie(copy.WidthInBytes, copy.Height, copy.Depth) = std::tuple_cat(box);
  return copy;
}

}  // namespace ptxrun::dropin
