// How a call fails: by throwing a Failure, which its entry point turns into its status.
#pragma once

#include <curand.h>

#include <cstdio>
#include <new>

namespace ptxrun::curand {

struct Failure {
  curandStatus_t status;
};

inline void require(bool condition, curandStatus_t otherwise) {
  if (!condition) throw Failure{otherwise};
}

inline void check(curandStatus_t status) { require(status == CURAND_STATUS_SUCCESS, status); }

[[noreturn]] inline void not_implemented(const char* what) {
  std::fprintf(stderr, "ptxrun: %s is not implemented\n", what);
  throw Failure{CURAND_STATUS_INTERNAL_ERROR};
}

curandStatus_t status_of(const auto& call) {
  try {
    call();
    return CURAND_STATUS_SUCCESS;
  } catch (const Failure& failure) {
    return failure.status;
  } catch (const std::bad_alloc&) {
    return CURAND_STATUS_ALLOCATION_FAILED;
  }
}

}  // namespace ptxrun::curand
