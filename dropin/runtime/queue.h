// Work that has a synchronous call and an asynchronous one.
#pragma once

#include <optional>

#include "dropin/runtime/driver.h"

namespace ptxrun::runtime {

/// The stream of the asynchronous call, or kSynchronous.
using Queue = std::optional<cudaStream_t>;
constexpr Queue kSynchronous = std::nullopt;

template <class Synchronous, class Asynchronous, class... Arguments>
void submit(Queue queue, Synchronous synchronous, Asynchronous asynchronous, Arguments... arguments) {
  if (queue) return driver(asynchronous, arguments..., *queue);
  if (!dropin::null_stream_is_per_thread) return driver(synchronous, arguments...);
  driver(asynchronous, arguments..., CU_STREAM_PER_THREAD);
  driver(cuStreamSynchronize, CU_STREAM_PER_THREAD);
}

}  // namespace ptxrun::runtime
