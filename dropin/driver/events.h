#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <optional>

#include "dropin/driver/host_memory.h"
#include "dropin/driver/queues.h"

namespace ptxrun::dropin {
struct CapturedEvent;
}

struct CUevent_st {
  struct Completion {
    std::chrono::steady_clock::time_point time;
    ptxrun::dropin::VectorClock clock;
  };
  /// One cuEventRecord, which is empty until it completes. A wait keeps the record that was latest at its call.
  using Record = std::optional<Completion>;

  /// The records of an interprocess event, which are numbered from 1, in memory that the processes share.
  struct SharedRecords {
    std::atomic<uint64_t> count;
    std::atomic<uint64_t> latest;
    std::array<std::atomic<uint64_t>, 4096> pending;

    /// It holds the number until that record is complete.
    std::atomic<uint64_t>& slot_of(uint64_t number) { return pending[number % pending.size()]; }
  };

  CUcontext context = nullptr;
  unsigned flags = 0;
  std::shared_ptr<Record> latest = {};                    ///< Null until it is recorded.
  std::shared_ptr<SharedRecords> shared = {};             ///< An interprocess event has these instead.
  std::shared_ptr<ptxrun::dropin::SharedFile> file = {};  ///< Set only in the process that made it.
  std::shared_ptr<ptxrun::dropin::CapturedEvent> captured = {};

  bool is_recorded() const { return shared != nullptr ? shared->latest != 0 : latest != nullptr; }
};

namespace ptxrun::dropin {

/// Makes the event pending. The task completes it.
Task recording_of(CUevent_st& event);
/// The task waits for what has been recorded by now.
Task wait_on(const CUevent_st& event);

void record(CUevent event, CUstream_st& stream);

}  // namespace ptxrun::dropin
