// The names and descriptions of the Runtime API's errors, which the host and kernels can both ask for.
#pragma once

#include <driver_types.h>

#include <map>
#include <string>
#include <string_view>
#include <utility>

namespace ptxrun::runtime {

inline constexpr const char* kUnrecognized = "unrecognized error code";

inline constexpr std::pair<cudaError_t, const char*> kErrorNames[] = {
#define PTXRUN_ERROR(error) {error, #error},
#include "generated/runtime_errors.inc"
#undef PTXRUN_ERROR
};

/// "cudaErrorInvalidPitchValue" gives "invalid pitch value".
inline std::string words_of(std::string_view name) {
  const auto is_capital = [&](size_t at) { return at >= name.size() || name[at] <= 'Z'; };
  std::string words;
  for (size_t at = std::string_view("cudaError").size(); at < name.size(); ++at) {
    const bool starts_word = is_capital(at) && !(is_capital(at - 1) && is_capital(at + 1));
    if (starts_word && !words.empty()) words += ' ';
    words += starts_word && !is_capital(at + 1) ? static_cast<char>(name[at] - 'A' + 'a') : name[at];
  }
  return words;
}

inline std::map<cudaError_t, std::string> describe_errors() {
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

inline const char* error_name(cudaError_t error) {
  for (const auto& [known, name] : kErrorNames)
    if (known == error) return name;
  return kUnrecognized;
}

inline const char* error_description(cudaError_t error) {
  static const auto& descriptions = *new auto(describe_errors());  // Never destroyed, for the program's destructors.
  const auto found = descriptions.find(error);
  return found != descriptions.end() ? found->second.c_str() : kUnrecognized;
}

}  // namespace ptxrun::runtime
