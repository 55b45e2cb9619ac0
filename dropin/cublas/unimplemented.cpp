// Every call in cuBLAS's headers, as a weak definition that remains where no other file has one. Python binds all of a
// library's symbols as it loads it, so a missing one would stop a program that never calls it.
#include <cstdio>

namespace {

[[gnu::noinline]] int unimplemented(const char* name) {
  constexpr int kNotSupported = 15;
  std::fprintf(stderr, "ptxrun: %s is not implemented\n", name);
  return kNotSupported;
}

}  // namespace

#define PTXRUN_CALL(name) \
  extern "C" [[gnu::weak]] int name() { return unimplemented(#name); }
#include "generated/cublas_calls.inc"

// These are of releases up to 13.11, but for the last, which has no header and which cuSOLVER imports.
PTXRUN_CALL(cublasLtGroupedMatrixLayoutCreate)
PTXRUN_CALL(cublasLtGroupedMatrixLayoutInit_internal)
PTXRUN_CALL(cublasLtMatmulAlgoCheckForStream)
PTXRUN_CALL(cublasLtMatmulAlgoGetHeuristicForStream)
PTXRUN_CALL(cublasSetEnvironmentMode)
