// The last error of each thread, and the names and descriptions of errors.
#include "dropin/runtime/errors.h"

#include <cuda_runtime_api.h>

#include <utility>

#include "dropin/runtime_errors.h"

namespace {

thread_local cudaError_t last_error = cudaSuccess;

}  // namespace

cudaError_t ptxrun::runtime::remember(cudaError_t error) {
  if (error != cudaErrorNotReady) last_error = error;
  return error;
}

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }

cudaError_t cudaPeekAtLastError() { return last_error; }

const char* cudaGetErrorName(cudaError_t error) { return ptxrun::runtime::error_name(error); }

const char* cudaGetErrorString(cudaError_t error) { return ptxrun::runtime::error_description(error); }
