// The order that the API promises between the device's operations and the host, which is weaker than the order in which
// they run here. The host's threads count as one, since their own locks cannot be seen. It is kept only for the
// sanitizer; otherwise all clocks stay empty.
#pragma once

#include <functional>
#include <string>

#include "dropin/driver/api.h"
#include "dropin/driver/order/clock.h"

namespace ptxrun::dropin {

/// Where an operation ran, as reports name it.
struct Venue {
  enum class Stream : uint8_t { kCreated, kNonBlocking, kLegacy, kPerThread };

  Stream stream = Stream::kCreated;
  uint32_t number = 0;  ///< Of a stream that the program has created, from 1 on.
  CUdevice device = 0;
  uint64_t graph_launch = 0;  ///< Zero outside a graph.
  uint32_t node = 0;          ///< In the order in which the graph's nodes were added, from 0 on.
};

/// A stream, or one node of a graph that is running.
struct Timeline {
  Venue venue = {};
  VectorClock clock = {};
  uint32_t chain = 0;  ///< Of its last operation.

  /// That of the task which this thread is running. It is null in the program's threads, and without the sanitizer.
  static Timeline* current();
  /// Adds an operation.
  Stamp advance();

  class Scope;
};

/// While it lives, this thread runs on the timeline, which may be null.
class Timeline::Scope {
 public:
  explicit Scope(Timeline* timeline);
  ~Scope();
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;

 private:
  Timeline* outer_;
};

struct ContextClocks {
  VectorClock finished;  ///< The work of all its streams.
  VectorClock blocking;  ///< The work of the streams that the legacy stream waits for.
  VectorClock awaited;   ///< What cuCtxWaitEvent makes new work follow.
};

/// The task, on the stream's timeline, and after all that the host has waited for by now.
std::function<void()> on_timeline(CUstream_st& stream, std::function<void()> task);

/// Orders the current timeline after the clock or, where there is none, the host.
void follow(const VectorClock& clock);
/// Follows what the stream has finished, and for the legacy stream also the blocking ones.
void follow(const CUstream_st& stream);

const VectorClock& host_clock();
void host_follows(const VectorClock& clock);
/// Adds an access by the host, which the work that has been submitted by now does not follow.
Stamp advance_host();
/// All work that is pending or yet to be submitted is ordered after it.
const VectorClock& settled_clock();

}  // namespace ptxrun::dropin
