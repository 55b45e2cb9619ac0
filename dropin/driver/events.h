#pragma once

#include <atomic>

#include "dropin/driver/host_memory.h"
#include "dropin/driver/queues.h"

namespace ptxrun::dropin {
struct CapturedEvent;
}

struct CUevent_st {
  /// Another process may share this.
  struct Progress {
    std::atomic<uint64_t> recorded;  ///< How many times it has been.
    std::atomic<uint64_t> reached;   ///< The latest of those that its stream has come to.
    std::atomic<int64_t> nanoseconds;
  };

  CUcontext context = nullptr;
  unsigned flags = 0;
  std::shared_ptr<Progress> progress;
  std::shared_ptr<ptxrun::dropin::SharedFile> file = {};  ///< Of an interprocess one.
  std::shared_ptr<ptxrun::dropin::CapturedEvent> captured = {};
};

namespace ptxrun::dropin {

/// Makes the event pending. The task completes it.
Task recording_of(CUevent_st& event);
/// The task waits for what has been recorded by now.
Task wait_on(const CUevent_st& event);

void record(CUevent event, CUstream_st& stream);

}  // namespace ptxrun::dropin
