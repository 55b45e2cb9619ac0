// The last error of each thread, and the names and descriptions of errors.
#include "dropin/runtime/errors.h"

#include <cuda_runtime_api.h>

#include <map>
#include <string>
#include <string_view>
#include <utility>

namespace {

thread_local cudaError_t last_error = cudaSuccess;

constexpr const char* kUnrecognized = "unrecognized error code";

constexpr std::pair<cudaError_t, const char*> kErrorNames[] = {
#define PTXRUN_ERROR(error) {error, #error},
#include "generated/runtime_errors.inc"
#undef PTXRUN_ERROR
};

/// "cudaErrorInvalidPitchValue" gives "invalid pitch value".
std::string words_of(std::string_view name) {
  const auto is_capital = [&](size_t at) { return at >= name.size() || name[at] <= 'Z'; };
  std::string words;
  for (size_t at = std::string_view("cudaError").size(); at < name.size(); ++at) {
    const bool starts_word = is_capital(at) && !(is_capital(at - 1) && is_capital(at + 1));
    if (starts_word && !words.empty()) words += ' ';
    words += starts_word && !is_capital(at + 1) ? static_cast<char>(name[at] - 'A' + 'a') : name[at];
  }
  return words;
}

std::map<cudaError_t, std::string> describe_errors() {
  // Those that programs look for, and those that their names describe badly.
  std::map<cudaError_t, std::string> descriptions = {
      {cudaSuccess, "no error"},
      {cudaErrorInvalidValue, "invalid argument"},
      {cudaErrorMemoryAllocation, "out of memory"},
      {cudaErrorIllegalAddress, "illegal memory access in a kernel"},
      {cudaErrorAssert, "device-side assert failed"},
      {cudaErrorUnknown, "unknown error"},
  };
  for (const auto& [error, name] : kErrorNames) descriptions.try_emplace(error, words_of(name));
  return descriptions;
}

}  // namespace

cudaError_t ptxrun::runtime::remember(cudaError_t error) {
  if (error != cudaErrorNotReady) last_error = error;
  return error;
}

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }

cudaError_t cudaPeekAtLastError() { return last_error; }

const char* cudaGetErrorName(cudaError_t error) {
  for (const auto& [known, name] : kErrorNames)
    if (known == error) return name;
  return kUnrecognized;
}

const char* cudaGetErrorString(cudaError_t error) {
  static const auto& descriptions = *new auto(describe_errors());  // Never destroyed, for the program's destructors.
  const auto found = descriptions.find(error);
  return found != descriptions.end() ? found->second.c_str() : kUnrecognized;
}
