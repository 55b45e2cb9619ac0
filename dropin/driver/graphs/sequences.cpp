// Beginning and ending captures, and asking about them.
#include "dropin/driver/graphs/sequences.h"

#include <algorithm>
#include <utility>

namespace ptxrun::dropin {
namespace {

using Sequences = std::vector<std::shared_ptr<CaptureSequence>>;

void end(const std::shared_ptr<CaptureSequence>& sequence, bool keeps_graph) {
  std::erase(the<Sequences>(), sequence);
  sequence->graph->is_being_captured = false;
  if (sequence->owns_graph && !keeps_graph) destroy(*sequence->graph);
}

/// With no graph, it makes one.
void begin(CUstream_st& stream, CUstreamCaptureMode mode, CUgraph graph, const Dependencies& dependencies) {
  require(mode <= CU_STREAM_CAPTURE_MODE_RELAXED);
  if (stream.is_legacy()) refuse(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "the legacy stream cannot be captured");
  require(sequence_of(stream) == nullptr && (graph == nullptr || !graph->is_being_captured), CUDA_ERROR_ILLEGAL_STATE);
  CaptureSequence sequence{stream.shared_from_this(),
                           Handles<CUgraph_st>::share(graph != nullptr ? graph : new_graph()), graph == nullptr, mode};
  sequence.graph->is_being_captured = true;
  sequence.frontier_of(stream).add(dependencies);
  the<Sequences>().push_back(std::make_shared<CaptureSequence>(std::move(sequence)));
}

CUresult outcome_of(CaptureSequence& sequence) {
  if (sequence.mode != CU_STREAM_CAPTURE_MODE_RELAXED && sequence.thread != std::this_thread::get_id())
    return CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD;
  if (sequence.is_invalidated) return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
  for (CUgraphNode node : sequence.frontier_of(*sequence.origin).nodes) sequence.unjoined.erase(node);
  return sequence.unjoined.empty() ? CUDA_SUCCESS : CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
}

}  // namespace

void Frontier::add(const Dependencies& dependencies) {
  for (const Dependency& each : dependencies) {
    if (std::ranges::count(nodes, each.node) > 0) continue;
    nodes.push_back(each.node);
    data.push_back(each.data);
  }
}

Dependencies Frontier::dependencies() const {
  Dependencies all;
  for (size_t i = 0; i < nodes.size(); ++i) all.push_back({nodes[i], data[i]});
  return all;
}

bool CaptureSequence::holds_up(const CUstream_st& stream) const {
  return stream.is_legacy() &&
         std::ranges::any_of(frontiers, [&](const auto& each) { return stream.follows(*each.first); });
}

void CaptureSequence::require_valid() const { require(!is_invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED); }

void CaptureSequence::invalidate(CUresult result) {
  is_invalidated = true;
  throw ApiError{result};
}

void end_orphaned_captures() {
  for (const auto& each : Sequences(the<Sequences>())) {
    if (!Handles<CUgraph_st>::has(each->graph.get())) each->is_invalidated = true;
    if (!Handles<CUstream_st>::has(each->origin.get())) end(each, false);
  }
}

const Sequences& sequences() {
  end_orphaned_captures();
  return the<Sequences>();
}

std::shared_ptr<CaptureSequence> sequence_of(const CUstream_st& stream) {
  for (const auto& each : sequences()) {
    if (each->frontiers.contains(stream.shared_from_this())) return each;
  }
  return nullptr;
}

}  // namespace ptxrun::dropin

using namespace ptxrun::dropin;

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
  return after_init([&] { begin(stream_of(stream), mode, nullptr, {}); });
}

CUresult cuStreamBeginCaptureToGraph(CUstream stream, CUgraph graph, const CUgraphNode* after,
                                     const CUgraphEdgeData* data, size_t count, CUstreamCaptureMode mode) {
  return after_init(
      [&] { begin(stream_of(stream), mode, graph, dependencies_in(graph_of(graph), after, data, count)); });
}

CUresult cuStreamEndCapture(CUstream handle, CUgraph* graph) {
  return after_init([&] {
    const CUstream_st& stream = stream_of(handle);
    const auto sequence = sequence_of(stream);
    offer(graph, nullptr);
    require(sequence != nullptr, CUDA_ERROR_ILLEGAL_STATE);
    if (sequence->origin.get() != &stream) sequence->invalidate(CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
    const CUresult outcome = outcome_of(*sequence);
    end(sequence, outcome == CUDA_SUCCESS);
    if (outcome == CUDA_SUCCESS) offer(graph, sequence->graph.get());
    return outcome;
  });
}

CUresult cuStreamGetCaptureInfo(CUstream handle, CUstreamCaptureStatus* status, cuuint64_t* id, CUgraph* graph,
                                const CUgraphNode** nodes, const CUgraphEdgeData** data, size_t* count) {
  return after_init([&] {
    const CUstream_st& stream = stream_of(handle);
    require(status != nullptr && (data == nullptr || nodes != nullptr));
    require(std::ranges::none_of(sequences(), [&](const auto& each) { return each->holds_up(stream); }),
            CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    const auto sequence = sequence_of(stream);
    if (sequence == nullptr) return give(status, CU_STREAM_CAPTURE_STATUS_NONE);
    offer(id, sequence->id);
    if (sequence->is_invalidated) return give(status, CU_STREAM_CAPTURE_STATUS_INVALIDATED);
    const Frontier& frontier = sequence->frontier_of(stream);
    require(nodes == nullptr || data != nullptr || std::ranges::all_of(frontier.dependencies(), &Dependency::is_plain),
            CUDA_ERROR_LOSSY_QUERY);
    *status = CU_STREAM_CAPTURE_STATUS_ACTIVE;
    offer(graph, sequence->graph.get());
    offer(nodes, frontier.nodes.data());
    offer(data, frontier.data.data());
    offer(count, frontier.nodes.size());
  });
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  return cuStreamGetCaptureInfo(stream, status, nullptr, nullptr, nullptr, nullptr, nullptr);
}

CUresult cuStreamUpdateCaptureDependencies(CUstream handle, CUgraphNode* nodes, const CUgraphEdgeData* data,
                                           size_t count, unsigned flags) {
  return after_init([&] {
    const CUstream_st& stream = stream_of(handle);
    const auto sequence = sequence_of(stream);
    require(flags <= CU_STREAM_SET_CAPTURE_DEPENDENCIES);
    require(sequence != nullptr, CUDA_ERROR_ILLEGAL_STATE);
    sequence->require_valid();
    const Dependencies dependencies = dependencies_in(*sequence->graph, nodes, data, count);
    Frontier& frontier = sequence->frontier_of(stream);
    if (flags == CU_STREAM_SET_CAPTURE_DEPENDENCIES) {
      for (CUgraphNode node : std::exchange(frontier, {}).nodes) sequence->unjoined.erase(node);
    }
    frontier.add(dependencies);
  });
}
