// Instantiating graphs, and launching them.
#include "dropin/driver/events.h"
#include "dropin/driver/graphs/allocations.h"
#include "dropin/driver/graphs/capture.h"
#include "dropin/driver/graphs/conditions.h"
#include "dropin/driver/graphs/plan.h"
#include "dropin/driver/order/pending_work.h"

using namespace ptxrun::dropin;

namespace {

constexpr uint64_t kAutoFree = CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;
constexpr uint64_t kUpload = CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD;
constexpr uint64_t kDeviceLaunch = CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH;
constexpr uint64_t kNodePriority = CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY;

CUgraphExec instantiate(CUgraph_st& graph, uint64_t flags) {
  const bool is_for_device = (flags & kDeviceLaunch) != 0;
  require((flags & ~(kAutoFree | kUpload | kDeviceLaunch | kNodePriority)) == 0);
  require(!is_for_device || ((flags & kAutoFree) == 0 && !graph.nodes.empty()));
  if (is_unique(graph) && (graph.parent != nullptr || !graph.latest_instance.expired()))
    refuse(CUDA_ERROR_NOT_SUPPORTED, "a graph with memory or conditional nodes has one instance at a time");
  const auto executable = std::make_shared<CUgraphExec_st>(CUgraphExec_st{plan_of(graph, is_for_device), flags});
  graph.latest_instance = executable;
  return Handles<CUgraphExec_st>::add(executable);
}

void prepare_memory(CUgraphExec_st& executable) {
  GraphAllocations allocated;
  GraphAllocations freed;
  for_each_step(executable.plan, [&](Step& step) {
    if (is<Allocate>(step.action)) allocated.insert(as<Allocate>(step.action).allocation.get());
    if (is<Free>(step.action)) freed.insert(as<Free>(step.action).allocation.get());
  });
  prepare_for_launch(allocated, freed, (executable.flags & kAutoFree) != 0);
}

/// To the program, the events are recorded and waited for at the launch.
void bind_event(Step& step) {
  if (is<EventWait>(step.action)) step.event_task = wait_on(*as<EventWait>(step.action).event);
  if (is<EventRecord>(step.action)) step.event_task = recording_of(*as<EventRecord>(step.action).event);
}

void reset_condition(Step& step) {
  if (!is<Conditional>(step.action)) return;
  Condition& condition = *as<Conditional>(step.action).condition;
  condition.value = condition.value_at_launch.value_or(condition.value);
}

}  // namespace

CUresult cuGraphInstantiateWithParams(CUgraphExec* executable, CUgraph graph, CUDA_GRAPH_INSTANTIATE_PARAMS* how) {
  return in_context([&] {
    required(how).result_out = CUDA_GRAPH_INSTANTIATE_ERROR;
    how->hErrNode_out = nullptr;
    require(executable != nullptr);
    forbid_unsafe_call();
    if ((how->flags & kUpload) != 0) stream_of(how->hUploadStream);
    try {
      *executable = instantiate(graph_of(graph), how->flags);
      how->result_out = CUDA_GRAPH_INSTANTIATE_SUCCESS;
    } catch (const BadGraph& error) {
      how->result_out = error.result;
      how->hErrNode_out = error.node;
      refuse(CUDA_ERROR_INVALID_VALUE, error.why);
    }
  });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph, unsigned long long flags) {
  CUDA_GRAPH_INSTANTIATE_PARAMS how{};
  how.flags = flags;
  // There is no stream to upload in.
  return (flags & kUpload) != 0 ? CUDA_ERROR_INVALID_VALUE : cuGraphInstantiateWithParams(executable, graph, &how);
}

CUresult cuGraphExecGetFlags(CUgraphExec executable, cuuint64_t* flags) {
  return after_init([&] { give(flags, executable_of(executable).flags & (kAutoFree | kDeviceLaunch)); });
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  return after_init([&] { Handles<CUgraphExec_st>::remove(executable, CUDA_ERROR_INVALID_VALUE); });
}

CUresult cuGraphUpload(CUgraphExec executable, CUstream stream) {
  return after_init([&] { executable_of(executable), forbid_in_capture(stream_of(stream)); });
}

CUresult cuGraphLaunch(CUgraphExec handle, CUstream stream_handle) {
  return after_init([&] {
    CUgraphExec_st& executable = executable_of(handle);
    CUstream_st& stream = stream_of(stream_handle);
    forbid_in_capture(stream);
    if (executable.plan.steps.empty()) return;
    prepare_memory(executable);
    // A copy, which later updates leave alone.
    const auto plan = std::make_shared<Plan>(executable.plan);
    for_each_step(*plan, bind_event);
    std::shared_ptr<PendingWork> pending = PendingWork::make();
    if (pending != nullptr) for_each_step(*plan, [&](const Step& step) { pending->add(step.action); });
    submit(stream, [plan, context = stream.context, turns = executable.turns, turn = executable.turns->given++,
                    pending = std::move(pending)]() mutable {
      const auto until_done = std::move(pending);
      wait_until([&] { return turns->finished == turn; });
      for_each_step(*plan, reset_condition);
      follow(turns->clock);
      run(*plan, *context);
      if (const Timeline* const timeline = Timeline::current()) turns->clock = timeline->clock;
      ++turns->finished;
    });
    if (launches_block()) synchronize(stream);
  });
}
