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

struct Sequence {
  std::shared_ptr<CUstream_st> origin;
  std::shared_ptr<CUgraph_st> graph;
  bool owns_graph = false;
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
  std::thread::id thread = std::this_thread::get_id();
  uint64_t id = new_id();
  bool is_invalidated = false;
  std::map<std::shared_ptr<const CUstream_st>, Frontier> frontiers = {};  ///< Of each stream that takes part.
  std::set<CUgraphNode> loose_ends = {};  ///< Captured nodes that nothing captured has followed.

  /// The stream takes part from then on.
  Frontier& frontier_of(const CUstream_st& stream) { return frontiers[stream.shared_from_this()]; }
  /// Whether this is a legacy stream, whose work would wait for a stream that takes part.
  bool holds_up(const CUstream_st& stream) const;
  void require_valid() const;
  [[noreturn]] void invalidate(CUresult result);
};

/// A capture goes with the stream that began it, and is spoilt if its graph goes with a parent.
void end_orphaned_captures();
const std::vector<std::shared_ptr<Sequence>>& sequences();
/// Null unless the stream is capturing.
std::shared_ptr<Sequence> sequence_of(const CUstream_st& stream);

/// Where an event was last recorded, if that was in a capture.
struct CapturedEvent {
  std::weak_ptr<Sequence> sequence;
  Dependencies dependencies;
};

}  // namespace ptxrun::dropin
