// How a call fails: by throwing a Failure, which its entry point turns into the thread's last error.
#pragma once

#include <driver_types.h>

namespace ptxrun::runtime {

struct Failure {
  cudaError_t error;
};

inline void require(bool condition, cudaError_t otherwise = cudaErrorInvalidValue) {
  if (!condition) throw Failure{otherwise};
}

/// What an argument points to, which must not be null.
template <class T>
T& required(T* pointer) {
  require(pointer != nullptr);
  return *pointer;
}

/// Keeps `error` for cudaGetLastError, and returns it.
cudaError_t remember(cudaError_t error);

/// Says so on standard error, and fails.
cudaError_t unimplemented(const char* name);

}  // namespace ptxrun::runtime
