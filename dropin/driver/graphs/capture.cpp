// Stream capture. Work in a capturing stream never runs: it becomes a node that depends on the stream's frontier, and
// then is that frontier. An event carries a frontier to the streams that wait for it, which so join the capture. A
// stream is in at most one capture, and one that has been invalidated takes no more nodes.
#include "dropin/driver/graphs/capture.h"

#include "dropin/driver/events.h"
#include "dropin/driver/graphs/allocations.h"
#include "dropin/driver/graphs/sequences.h"
#include "dropin/driver/pools.h"

namespace ptxrun::dropin {
namespace {

thread_local CUstreamCaptureMode mode_of_thread = CU_STREAM_CAPTURE_MODE_GLOBAL;

void forbid(CUresult result, std::string_view why, const std::function<bool(const CaptureSequence&)>& conflicts) {
  bool is_refused = false;
  for (const auto& each : sequences()) {
    if (conflicts(*each)) is_refused = each->is_invalidated = true;
  }
  if (is_refused) refuse(result, why);
}

CaptureSequence& valid_sequence_of(const CUstream_st& stream) {
  CaptureSequence& sequence = *sequence_of(stream);
  sequence.require_valid();
  return sequence;
}

/// A kernel that may start before the one in front of it has ended gets an edge that says so.
void mark_programmatic(const KernelLaunch& launch, Dependencies& dependencies) {
  if (launch.attribute(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION).programmaticStreamSerializationAllowed ==
      0)
    return;
  for (Dependency& each : dependencies) {
    if (is<KernelLaunch>(each.node->action))
      each.data = {CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC, 0, CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC, {}};
  }
}

void append(const CUstream_st& stream, Action action) {
  CaptureSequence& sequence = valid_sequence_of(stream);
  Frontier& frontier = sequence.frontier_of(stream);
  Dependencies dependencies = frontier.dependencies();
  if (auto* const launch = std::get_if<KernelLaunch>(&action)) {
    launch->attributes.insert(stream.attributes.begin(), stream.attributes.end());
    launch->node_site = CallSite::of_this_thread();
    mark_programmatic(*launch, dependencies);
  }
  try {
    // A GPU does not look at the memory of a memset until it runs.
    if (!is<Memset>(action)) check_action(action);
    for (const Dependency& each : dependencies) check_edge(each, type_of(action));
  } catch (...) {
    sequence.invalidate(result_of_exception());
  }
  for (CUgraphNode followed : frontier.nodes) sequence.unjoined.erase(followed);
  CUgraphNode_st& node = add_node(*sequence.graph, std::move(action), std::move(dependencies));
  node.context = stream.context;
  sequence.unjoined.insert(&node);
  frontier = {};
  frontier.add({{&node}});
}

/// Refuses an event whose capture has ended: it stands for nothing until it is recorded again.
std::shared_ptr<CaptureSequence> sequence_that_recorded(const CUevent_st& event) {
  end_orphaned_captures();
  auto sequence = event.captured->sequence.lock();
  if (sequence == nullptr) refuse(CUDA_ERROR_INVALID_VALUE, "the event was last recorded in a capture that has ended");
  return sequence;
}

}  // namespace

bool is_capturing(const CUstream_st& stream) {
  forbid(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, "the legacy stream would wait for a stream that is being captured",
         [&](const CaptureSequence& each) { return each.holds_up(stream); });
  return sequence_of(stream) != nullptr;
}

void capture(const CUstream_st& stream, Work work) {
  std::visit([&](auto& each) { append(stream, std::move(each)); }, work);
}

CUdeviceptr capture_allocation(const CUstream_st& stream, const CUmemPoolHandle_st& pool, size_t size) {
  // The peers that can use the pool now can use the allocation for good.
  std::vector<CUmemAccessDesc> peers;
  for (const auto& [device, access] : pool.rights != nullptr ? *pool.rights : Rights()) {
    if (device != pool.properties.location.id && access != CU_MEM_ACCESS_FLAGS_PROT_NONE)
      peers.push_back({{CU_MEM_LOCATION_TYPE_DEVICE, device}, access});
  }
  CUDA_MEM_ALLOC_NODE_PARAMS request{pool.properties, peers.data(), peers.size(), size, 0};
  // Graph memory cannot be exported, even if the pool's can.
  request.poolProps.handleTypes = CU_MEM_HANDLE_TYPE_NONE;
  const Allocate action = allocation_in(*valid_sequence_of(stream).graph, request);
  append(stream, action);
  return action.allocation->parameters.dptr;
}

void capture_free(const CUstream_st& stream, CUdeviceptr address) {
  append(stream, free_in(*valid_sequence_of(stream).graph, address));
}

void capture_record(const CUstream_st& stream, CUevent_st& event, bool is_external) {
  if (is_external) return append(stream, EventRecord{Handles<CUevent_st>::share(&event)});
  event.captured = std::make_shared<CapturedEvent>(
      CapturedEvent{sequence_of(stream), valid_sequence_of(stream).frontier_of(stream).dependencies()});
}

bool capture_wait(CUstream_st& stream, CUevent_st& event, bool is_external) {
  CaptureSequence* const own = is_capturing(stream) ? &valid_sequence_of(stream) : nullptr;
  if (is_external) {
    require(own != nullptr, CUDA_ERROR_ILLEGAL_STATE);
    append(stream, EventWait{Handles<CUevent_st>::share(&event)});
    return true;
  }
  if (event.captured == nullptr) {
    if (own != nullptr && event.is_recorded()) own->invalidate(CUDA_ERROR_STREAM_CAPTURE_ISOLATION);
    return own != nullptr;
  }
  const auto joined = sequence_that_recorded(event);
  joined->require_valid();
  if (stream.is_legacy()) joined->invalidate(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
  if (own != nullptr && own != joined.get()) {
    own->is_invalidated = true;
    joined->invalidate(CUDA_ERROR_STREAM_CAPTURE_MERGE);
  }
  joined->frontier_of(stream).add(event.captured->dependencies);
  return true;
}

void keep_for_captures(const std::shared_ptr<void>& object) {
  for (const auto& each : sequences()) each->graph->kept.push_back(object);
}

void forbid_in_capture(const CUstream_st& stream) {
  if (!is_capturing(stream)) return;
  complain("this call cannot be made on a stream that is being captured");
  sequence_of(stream)->invalidate(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
}

void forbid_in_capture(const CUctx_st& context) {
  forbid(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
         "a context cannot be waited for while one of its streams is being captured",
         [&](const CaptureSequence& each) { return each.origin->context == &context; });
}

void forbid_in_capture(const CUevent_st& event) {
  if (event.captured != nullptr) sequence_that_recorded(event)->invalidate(CUDA_ERROR_CAPTURED_EVENT);
}

void forbid_unsafe_call() {
  if (mode_of_thread == CU_STREAM_CAPTURE_MODE_RELAXED) return;
  forbid(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "during a capture, this call needs the relaxed capture mode",
         [](const CaptureSequence& each) {
           if (each.thread == std::this_thread::get_id()) return each.mode != CU_STREAM_CAPTURE_MODE_RELAXED;
           return each.mode == CU_STREAM_CAPTURE_MODE_GLOBAL && mode_of_thread == CU_STREAM_CAPTURE_MODE_GLOBAL;
         });
}

}  // namespace ptxrun::dropin

using namespace ptxrun::dropin;

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  return after_init([&] { std::swap(required(mode), mode_of_thread); });
}
