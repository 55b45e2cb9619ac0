// From the runtime's descriptions of copies to the driver's, for streams and for graphs.
#pragma once

#include <cuda.h>

#include "dropin/runtime/errors.h"

namespace ptxrun::runtime {

struct LinearCopy {
  void* to;
  const void* from;
  size_t size;
  cudaMemcpyKind kind;
};

LinearCopy copy_to_symbol(const void* symbol, const void* from, size_t size, size_t offset, cudaMemcpyKind kind);
LinearCopy copy_from_symbol(void* to, const void* symbol, size_t size, size_t offset, cudaMemcpyKind kind);

/// One end of a copy: pitched memory, or an array.
struct CopyEnd {
  const void* pointer = nullptr;
  size_t pitch = 0;
  size_t rows = 0;  ///< The rows in a plane.
  cudaArray_const_t array = nullptr;
  cudaPos origin = {};  ///< With x in bytes.
};

inline CopyEnd in_memory(const void* pointer, size_t pitch) { return {.pointer = pointer, .pitch = pitch}; }

inline CopyEnd in_array(cudaArray_const_t array, size_t x, size_t y) {
  require(array != nullptr, cudaErrorInvalidResourceHandle);
  return {.array = array, .origin = {x, y, 0}};
}

/// The width of `box` is in bytes.
CUDA_MEMCPY3D box_copy(const CopyEnd& to, const CopyEnd& from, const cudaExtent& box, cudaMemcpyKind kind);
CUDA_MEMCPY3D box_copy(const cudaMemcpy3DParms& copy);
CUDA_MEMCPY3D box_copy(const LinearCopy& copy);

cudaMemcpy3DParms parameters_of(const CUDA_MEMCPY3D& copy);

}  // namespace ptxrun::runtime
