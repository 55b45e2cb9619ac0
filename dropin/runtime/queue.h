// Work that has a synchronous call and an asynchronous one.
#pragma once

#include <optional>

#include "dropin/runtime/driver.h"

// cuda.h declares these only for programs whose default stream is the per-thread one.
extern "C" {
decltype(cuMemcpy) cuMemcpy_ptds;
decltype(cuMemcpyHtoD) cuMemcpyHtoD_v2_ptds;
decltype(cuMemcpyDtoH) cuMemcpyDtoH_v2_ptds;
decltype(cuMemcpyDtoD) cuMemcpyDtoD_v2_ptds;
decltype(cuMemcpy3D) cuMemcpy3D_v2_ptds;
decltype(cuMemsetD8) cuMemsetD8_v2_ptds;
decltype(cuMemsetD2D8) cuMemsetD2D8_v2_ptds;
}

namespace ptxrun::runtime {

/// The stream of the asynchronous call, or kSynchronous.
using Queue = std::optional<cudaStream_t>;
constexpr Queue kSynchronous = std::nullopt;

/// The driver has a synchronous call for each of the two default streams.
template <class Synchronous, class Asynchronous, class... Arguments>
void submit(Queue queue, Synchronous legacy, Synchronous per_thread, Asynchronous asynchronous,
            Arguments... arguments) {
  if (queue) return driver(asynchronous, arguments..., *queue);
  driver(dropin::null_stream_is_per_thread ? per_thread : legacy, arguments...);
}

}  // namespace ptxrun::runtime
