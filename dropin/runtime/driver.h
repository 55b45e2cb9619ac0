// Calling the Driver API with the Runtime API's arguments. The two share their handles and the numbers of their errors
// and enums, and most structures have one layout under two names.
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <bit>
#include <type_traits>

#include "dropin/per_thread.h"
#include "dropin/runtime/errors.h"
#include "dropin/runtime/registry.h"

namespace ptxrun::runtime {

template <class To, class From>
constexpr bool may_point_to_the_same() {
  if constexpr (!std::is_function_v<To> && requires { sizeof(To) + sizeof(From); }) return sizeof(To) == sizeof(From);
  return true;
}

/// `value` as its counterpart in the other API.
template <class To, class From>
To as(From value) {
  if constexpr (std::is_same_v<To, CUstream>) {
    return value == nullptr && dropin::null_stream_is_per_thread ? CU_STREAM_PER_THREAD : value;
  } else if constexpr (std::is_same_v<To, CUfunction> && std::is_same_v<From, const void*>) {
    return function_of(value);
  } else if constexpr (std::is_convertible_v<From, To> || std::is_enum_v<To>) {
    return static_cast<To>(value);
  } else if constexpr (std::is_pointer_v<To> && std::is_pointer_v<From>) {
    static_assert(may_point_to_the_same<std::remove_pointer_t<To>, std::remove_pointer_t<From>>());
    return (To)value;  // It may drop a const too.
  } else {
    return std::bit_cast<To>(value);
  }
}

inline void check(CUresult result) { require(result == CUDA_SUCCESS, as<cudaError_t>(result)); }

/// Calls a function of the driver, and throws its Failure.
template <class... Parameters, class... Arguments>
void driver(CUresult (*function)(Parameters...), Arguments... arguments) {
  check(function(as<Parameters>(arguments)...));
}

/// What such a function writes through its first parameter.
template <class Answer, class... Parameters, class... Arguments>
Answer ask(CUresult (*function)(Answer*, Parameters...), Arguments... arguments) {
  Answer answer{};
  driver(function, &answer, arguments...);
  return answer;
}

}  // namespace ptxrun::runtime
