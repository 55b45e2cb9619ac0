// Every call in CUDA's headers, as a weak definition that remains where no other file has one.
#include <cstdio>

#include "dropin/runtime/errors.h"

[[gnu::noinline]] cudaError_t ptxrun::runtime::unimplemented(const char* name) {
  std::fprintf(stderr, "ptxrun: %s is not implemented\n", name);
  return remember(cudaErrorNotSupported);
}

#define PTXRUN_CALL(name) \
  extern "C" [[gnu::weak]] cudaError_t name() { return ptxrun::runtime::unimplemented(#name); }
#include "generated/runtime_calls.inc"
