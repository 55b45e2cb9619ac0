// Every call in CUDA's headers, as a weak definition that remains where no other file has one.
#include <cstdio>

#include "dropin/runtime/errors.h"

namespace {

[[gnu::noinline]] cudaError_t unimplemented(const char* name) {
  std::fprintf(stderr, "ptxrun: %s is not implemented\n", name);
  return ptxrun::runtime::remember(cudaErrorNotSupported);
}

}  // namespace

#define PTXRUN_CALL(name) \
  extern "C" [[gnu::weak]] cudaError_t name() { return unimplemented(#name); }
#include "generated/runtime_calls.inc"
