// libcudart.so.12 and libcudart.so.13 are linked from the same objects, and one file of releases/ each. That file has
// the calls whose parameters differ.
#pragma once

#include <driver_types.h>

#include <cstddef>
#include <cstring>

#include "dropin/runtime/errors.h"

namespace ptxrun::runtime {

/// The CUDART_VERSION of the library that this is.
int runtime_version();

inline bool is_cuda_12() { return runtime_version() / 1000 == 12; }

// CUDA 13 added members to the end of these structures. These are their sizes before.
constexpr size_t size_in_cuda_12(const cudaPointerAttributes*) { return offsetof(cudaPointerAttributes, reserved); }
constexpr size_t size_in_cuda_12(const cudaResourceViewDesc*) { return offsetof(cudaResourceViewDesc, reserved); }
constexpr size_t size_in_cuda_12(const cudaResourceDesc* resource) {
  return offsetof(cudaResourceDesc, res) + sizeof resource->res.pitch2D;
}

/// Reads one of those from the program. The members that it lacks are zero.
template <class T>
T load_structure(const T* from) {
  require(from != nullptr);
  T whole = {};
  std::memcpy(&whole, from, is_cuda_12() ? size_in_cuda_12(from) : sizeof whole);
  return whole;
}

template <class T>
void store_structure(T* to, const T& whole) {
  require(to != nullptr);
  std::memcpy(to, &whole, is_cuda_12() ? size_in_cuda_12(to) : sizeof whole);
}

}  // namespace ptxrun::runtime
