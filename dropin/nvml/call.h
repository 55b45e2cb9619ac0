// What every call of NVML shares.
#pragma once

// Each version of a call is then declared by its own name.
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>

#include <string_view>

namespace ptxrun::nvml {

/// Thrown to end a call with this result.
struct Error {
  nvmlReturn_t result;
};

inline void require(bool condition, nvmlReturn_t otherwise = NVML_ERROR_INVALID_ARGUMENT) {
  if (!condition) throw Error{otherwise};
}

template <class T>
T& required(T* pointer) {
  require(pointer != nullptr);
  return *pointer;
}

template <class T, class Value>
void give(T* result, Value value) {
  required(result) = static_cast<T>(value);
}

inline void give_text(char* buffer, size_t size, std::string_view text) {
  require(buffer != nullptr);
  require(text.size() < size, NVML_ERROR_INSUFFICIENT_SIZE);
  buffer[text.copy(buffer, size)] = '\0';
}

bool is_initialized();

/// Runs the body of a call. No exception escapes to the caller.
template <class Body>
nvmlReturn_t at_any_time(const Body& body) noexcept {
  try {
    body();
    return NVML_SUCCESS;
  } catch (const Error& error) {
    return error.result;
  } catch (...) {
    return NVML_ERROR_UNKNOWN;
  }
}

template <class Body>
nvmlReturn_t after_init(const Body& body) noexcept {
  return is_initialized() ? at_any_time(body) : NVML_ERROR_UNINITIALIZED;
}

}  // namespace ptxrun::nvml
