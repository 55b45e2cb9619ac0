// The captures that are under way.
#pragma once

#include <set>
#include <thread>

#include "dropin/driver/graphs/graph.h"

namespace ptxrun::dropin {

/// What a stream's next node will depend on. These are two arrays because the program may borrow them.
struct Frontier {
  std::vector<CUgraphNode> nodes;
  std::vector<CUgraphEdgeData> data;

  void add(const Dependencies& dependencies);
  Dependencies dependencies() const;
};

/// One stream capture, from cuStreamBeginCapture to cuStreamEndCapture.
struct CaptureSequence {
  std::shared_ptr<CUstream_st> origin;
  std::shared_ptr<CUgraph_st> graph;
  bool owns_graph = false;
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
  std::thread::id thread = std::this_thread::get_id();
  uint64_t id = new_id();
  bool is_invalidated = false;
  std::map<std::shared_ptr<const CUstream_st>, Frontier> frontiers = {};  ///< One for each stream in it.
  std::set<CUgraphNode> unjoined = {};  ///< Captured nodes that nothing captured has followed.

  /// Makes the stream join the capture, if it has not yet.
  Frontier& frontier_of(const CUstream_st& stream) { return frontiers[stream.shared_from_this()]; }
  /// Whether this is a legacy stream, whose work would wait for a stream that takes part.
  bool holds_up(const CUstream_st& stream) const;
  void require_valid() const;
  [[noreturn]] void invalidate(CUresult result);
};

/// Ends each capture whose first stream has been destroyed, and invalidates each whose graph has been.
void end_orphaned_captures();
const std::vector<std::shared_ptr<CaptureSequence>>& sequences();
/// Null unless the stream is capturing.
std::shared_ptr<CaptureSequence> sequence_of(const CUstream_st& stream);

/// Where an event was last recorded, if that was in a capture.
struct CapturedEvent {
  std::weak_ptr<CaptureSequence> sequence;
  Dependencies dependencies;
};

}  // namespace ptxrun::dropin
