// cuBLASLt's handles, and its settings for the whole process.
#include <atomic>

#include "dropin/cublas/status.h"
#include "dropin/host_kernel.h"

using namespace ptxrun::cublas;

struct cublasLtContext {};

namespace {

// These two only steer NVIDIA's heuristics.
std::atomic<size_t> heuristics_capacity = 8192;
std::atomic<unsigned> disabled_instructions = 0;

cublasStatus_t configure_log(const char* call, bool is_on) {
  if (is_on) explain(call, "logging is not implemented, so no call will be logged");
  return CUBLAS_STATUS_SUCCESS;
}

}  // namespace

cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) {
  return guard(__func__, [&] {
    require_success(ptxrun::dropin::enter_a_context(), CUBLAS_STATUS_NOT_INITIALIZED);
    required(handle) = new cublasLtContext;
  });
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) {
  return guard(__func__, [&] { delete &required(handle); });
}

const char* cublasLtGetStatusName(cublasStatus_t status) { return name_of(status); }
const char* cublasLtGetStatusString(cublasStatus_t status) { return describe(status); }

cublasStatus_t cublasLtHeuristicsCacheGetCapacity(size_t* capacity) {
  return guard(__func__, [&] { required(capacity) = heuristics_capacity; });
}
cublasStatus_t cublasLtHeuristicsCacheSetCapacity(size_t capacity) {
  heuristics_capacity = capacity;
  return CUBLAS_STATUS_SUCCESS;
}
unsigned cublasLtDisableCpuInstructionsSetMask(unsigned mask) { return disabled_instructions.exchange(mask); }

cublasStatus_t cublasLtLoggerSetLevel(int level) {
  constexpr int kMostVerbose = 5;
  return level >= 0 && level <= kMostVerbose ? configure_log(__func__, level != 0) : CUBLAS_STATUS_INVALID_VALUE;
}
cublasStatus_t cublasLtLoggerSetMask(int mask) { return configure_log(__func__, mask != 0); }
cublasStatus_t cublasLtLoggerSetCallback(cublasLtLoggerCallback_t callback) {
  return configure_log(__func__, callback != nullptr);
}
cublasStatus_t cublasLtLoggerSetFile(FILE* file) { return configure_log(__func__, file != nullptr); }
cublasStatus_t cublasLtLoggerOpenFile(const char* path) { return configure_log(__func__, path != nullptr); }
cublasStatus_t cublasLtLoggerForceDisable() { return configure_log(__func__, false); }
