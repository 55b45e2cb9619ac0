// All that differs between the libraries for CUDA 12 and 13. CMake sets the major and minor version.
#include "dropin/cublas/status.h"

using namespace ptxrun::cublas;

namespace {

constexpr int kVersion = PTXRUN_MAJOR * 10000 + PTXRUN_MINOR * 100;

}  // namespace

size_t cublasLtGetVersion() { return kVersion; }
size_t cublasLtGetCudartVersion() { return PTXRUN_MAJOR * 1000 + PTXRUN_RUNTIME_MINOR * 10; }
size_t cublasGetCudartVersion() { return cublasLtGetCudartVersion(); }

cublasStatus_t cublasGetVersion_v2(cublasHandle_t /*handle*/, int* version) {
  return guard(__func__, [&] { required(version) = kVersion; });
}

cublasStatus_t cublasGetProperty(libraryPropertyType property, int* value) {
  return guard(__func__, [&] {
    require(property >= MAJOR_VERSION && property <= PATCH_LEVEL, "the property is unknown");
    required(value) = property == MAJOR_VERSION ? PTXRUN_MAJOR : property == MINOR_VERSION ? PTXRUN_MINOR : 0;
  });
}

cublasStatus_t cublasLtGetProperty(libraryPropertyType property, int* value) {
  return cublasGetProperty(property, value);
}
