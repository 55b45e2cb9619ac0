// What every call of the Driver API shares: the lock, the checks of arguments, and errors as exceptions.
#pragma once

#pragma GCC visibility push(default)
#define CUDA_ENABLE_DEPRECATED
#include <cuda.h>
#pragma GCC visibility pop

#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <type_traits>

#include "interp/isa/profile.h"

namespace ptxrun::dropin {

/// The GPU that the library stands for: the one that PTXRUN_GPU names when this is first called.
const isa::Profile& device_profile();
inline const isa::Limits& device_limits() { return device_profile().limits; }

/// Thrown to end a call with this result.
struct ApiError {
  CUresult result;
};

inline void require(bool condition, CUresult otherwise = CUDA_ERROR_INVALID_VALUE) {
  if (!condition) throw ApiError{otherwise};
}

/// Explains an error on standard error, since a CUresult says so little.
void complain(std::string_view message);
void complain_once(const std::string& message);
[[noreturn]] void refuse(CUresult result, std::string_view why);

/// What a pointer that must not be null points to.
template <class T>
T& required(T* pointer) {
  require(pointer != nullptr);
  return *pointer;
}

/// Stores a call's result through a pointer that must not be null.
template <class T, class Value>
void give(T* result, Value value) {
  required(result) = static_cast<T>(value);
}

/// Stores a result for which the caller may pass null.
template <class T, class Value>
void offer(T* result, Value value) {
  if (result != nullptr) give(result, value);
}

/// Stores the value of an attribute, whose pointer is untyped.
template <class T, class Value>
void give_as(void* result, Value value) {
  give(static_cast<T*>(result), value);
}

/// The one lock, which every call, kernel and copy holds while it runs.
std::mutex& driver_mutex();

/// Call it in a `catch`. It explains the error. BadInput is CUDA_ERROR_INVALID_VALUE and CannotRunHere is
/// CUDA_ERROR_NOT_SUPPORTED.
CUresult result_of_exception() noexcept;
void require_init();
/// How many devices the program sees. A CUdevice is the ordinal of one.
int device_count();
inline void require_device(CUdevice device) {
  require(device >= 0 && device < device_count(), CUDA_ERROR_INVALID_DEVICE);
}
/// Whether this process was forked after cuInit, and so must not touch the driver's state.
bool is_after_fork();
/// Whether CUDA_LAUNCH_BLOCKING makes a launch wait for its kernel or graph, and return its error.
bool launches_block();
/// The calling thread's context, which must be alive and have had no fault.
CUctx_st& current_context();

/// Runs the body of a call under the lock. `body` returns nothing or a CUresult, and no exception escapes to the
/// caller.
template <class Body>
CUresult at_any_time(const Body& body) noexcept {
  const std::scoped_lock lock(driver_mutex());
  try {
    if constexpr (std::is_void_v<decltype(body())>) {
      body();
      return CUDA_SUCCESS;
    } else {
      return body();
    }
  } catch (...) {
    return result_of_exception();
  }
}

template <class Body>
CUresult after_init(const Body& body) noexcept {
  return at_any_time([&] { return require_init(), body(); });
}

template <class Body>
CUresult on_device(CUdevice device, const Body& body) noexcept {
  return after_init([&] { return require_device(device), body(); });
}

template <class Body>
CUresult in_context(const Body& body) noexcept {
  return after_init([&] { return current_context(), body(); });
}

}  // namespace ptxrun::dropin
