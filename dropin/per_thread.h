// The _ptsz and _ptds twins of calls, in which the null stream is the calling thread's own.
#pragma once

#include <utility>

namespace ptxrun::dropin {

/// Whether the call that this thread is in came through a twin. Each library has its own.
inline thread_local bool null_stream_is_per_thread = false;

template <auto kCall>
struct PerThread;

template <class Result, class... Arguments, Result (*kCall)(Arguments...)>
struct PerThread<kCall> {
  static Result call(Arguments... arguments) {
    const bool before = std::exchange(null_stream_is_per_thread, true);
    const Result result = kCall(arguments...);
    null_stream_is_per_thread = before;
    return result;
  }
};

}  // namespace ptxrun::dropin

// NOLINTBEGIN(bugprone-macro-parentheses)
/// Exports `twin`. An indirect function needs no list of parameters.
#define PTXRUN_PER_THREAD_TWIN(twin, original)                                                                \
  extern "C" decltype(&(original)) resolve_##twin() { return &ptxrun::dropin::PerThread<&(original)>::call; } \
  extern "C" [[gnu::visibility("default"), gnu::ifunc("resolve_" #twin)]] decltype(original) twin;
// NOLINTEND(bugprone-macro-parentheses)
