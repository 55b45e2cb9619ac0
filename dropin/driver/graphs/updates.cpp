// Changing an executable graph.
#include <algorithm>

#include "dropin/driver/graphs/plan.h"
#include "dropin/driver/modules.h"

using namespace ptxrun;
using namespace ptxrun::dropin;

namespace {

using UpdateResult = CUgraphExecUpdateResult;
using Report = CUgraphExecUpdateResultInfo;

/// Host, device or array, whatever the copy calls it.
CUmemorytype memory_type_of(CUmemorytype type, const void* host, CUdeviceptr device) {
  if (type == CU_MEMORYTYPE_ARRAY) return type;
  const CUdeviceptr address = type == CU_MEMORYTYPE_HOST ? std::bit_cast<CUdeviceptr>(host) : device;
  return machine::is_device_address(address) ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
}

// What an update may not change.
auto fixed_part(const Copy& copy) {
  const CUDA_MEMCPY3D& shape = copy.shape;
  return std::pair(memory_type_of(shape.srcMemoryType, shape.srcHost, shape.srcDevice),
                   memory_type_of(shape.dstMemoryType, shape.dstHost, shape.dstDevice));
}
auto fixed_part(const Memset& fill) {
  using Shape = std::array<size_t, 4>;
  return fill.height > 1 ? Shape{fill.height, fill.width, fill.pitch, fill.elementSize} : Shape{};
}
auto fixed_part(const MemoryOperations& operations) {
  std::vector<CUstreamBatchMemOpType> types;
  for (const auto& each : operations) types.push_back(each.operation);
  return types;
}
auto fixed_part(const Conditional& conditional) { return conditional.type; }

template <class... Kinds>
bool fixed_parts_differ(const Action& old, const Action& next) {
  return ((is<Kinds>(old) && fixed_part(std::get<Kinds>(old)) != fixed_part(std::get<Kinds>(next))) || ...);
}

UpdateResult judge_kernel(const KernelLaunch& old, const KernelLaunch& next, uint64_t flags) {
  if (old.function->module->context != next.function->module->context)
    return CU_GRAPH_EXEC_UPDATE_ERROR_UNSUPPORTED_FUNCTION_CHANGE;
  const auto fixed_attributes = [&](const KernelLaunch& launch) {
    const bool has_priority = (flags & CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY) != 0;
    return std::pair(launch.attribute(CU_LAUNCH_ATTRIBUTE_COOPERATIVE).cooperative != 0,
                     has_priority ? launch.attribute(CU_LAUNCH_ATTRIBUTE_PRIORITY).priority : 0);
  };
  return fixed_attributes(old) == fixed_attributes(next) ? CU_GRAPH_EXEC_UPDATE_SUCCESS
                                                         : CU_GRAPH_EXEC_UPDATE_ERROR_ATTRIBUTES_CHANGED;
}

UpdateResult judge(const Action& old, const Action& next, uint64_t flags) {
  if (old.index() != next.index()) return CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED;
  if (is<KernelLaunch>(old)) return judge_kernel(std::get<KernelLaunch>(old), std::get<KernelLaunch>(next), flags);
  return fixed_parts_differ<Copy, Memset, MemoryOperations, Conditional>(old, next)
             ? CU_GRAPH_EXEC_UPDATE_ERROR_PARAMETERS_CHANGED
             : CU_GRAPH_EXEC_UPDATE_SUCCESS;
}

Report compare_edges(const Plan& old, const Plan& next) {
  constexpr UpdateResult kChanged = CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
  if (old.steps.size() != next.steps.size()) return {kChanged, nullptr, nullptr};
  for (size_t i = 0; i < old.steps.size(); ++i) {
    const Step& step = next.steps[i];
    if (old.steps[i].dependencies.size() != step.dependencies.size()) return {kChanged, step.node, nullptr};
    const auto stray = std::ranges::mismatch(old.steps[i].dependencies, step.dependencies).in2;
    if (stray != step.dependencies.end()) return {kChanged, step.node, next.steps[*stray].node};
  }
  return {};
}

/// Readies `next` to take the place of `old`: its steps answer to the same nodes, and are enabled alike.
Report inherit(const Plan& old, Plan& next, uint64_t flags) {
  Report report = compare_edges(old, next);
  for (size_t i = 0; i < old.steps.size() && report.result == CU_GRAPH_EXEC_UPDATE_SUCCESS; ++i) {
    const Step& before = old.steps[i];
    Step& step = next.steps[i];
    if (const UpdateResult outcome = judge(before.action, step.action, flags)) return {outcome, step.node, nullptr};
    if (before.bodies.size() != step.bodies.size())
      return {CU_GRAPH_EXEC_UPDATE_ERROR_PARAMETERS_CHANGED, step.node, nullptr};
    for (size_t body = 0; body < step.bodies.size() && report.result == CU_GRAPH_EXEC_UPDATE_SUCCESS; ++body)
      report = inherit(before.bodies[body], step.bodies[body], flags);
    step.node_id = before.node_id;
    step.is_enabled = before.is_enabled;
  }
  return report;
}

/// The plan changes only if the whole update succeeds.
Report update(Plan& plan, const CUgraph_st& graph, uint64_t flags) try {
  Plan next = plan_of(graph);
  const Report report = inherit(plan, next, flags);
  if (report.result == CU_GRAPH_EXEC_UPDATE_SUCCESS) plan = std::move(next);
  return report;
} catch (const BadGraph& error) {
  refuse(CUDA_ERROR_INVALID_VALUE, error.why);
}

Step& step_of(CUgraphExec executable, CUgraphNode node) {
  Step* found = nullptr;
  for_each_step(executable_of(executable).plan, [&, id = node_of(node).id](Step& step) {
    if (step.node_id == id) found = &step;
  });
  if (found == nullptr) refuse(CUDA_ERROR_INVALID_VALUE, "the executable graph was not instantiated with this node");
  return *found;
}

bool& switch_of(CUgraphExec executable, CUgraphNode node) {
  Step& step = step_of(executable, node);
  require(is<KernelLaunch, Copy, Memset>(step.action));
  return step.is_enabled;
}

bool is_one_row(const Copy& copy) {
  return copy.shape.WidthInBytes > 0 && copy.shape.Height == 1 && copy.shape.Depth == 1;
}

}  // namespace

CUresult cuGraphExecUpdate(CUgraphExec executable, CUgraph graph, CUgraphExecUpdateResultInfo* report) {
  return after_init([&] {
    required(report) = {CU_GRAPH_EXEC_UPDATE_ERROR, nullptr, nullptr};
    const uint64_t flags = executable_of(executable).flags;
    *report = update(executable->plan, graph_of(graph), flags);
    require(report->result == CU_GRAPH_EXEC_UPDATE_SUCCESS, CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
  });
}

CUresult cuGraphExecNodeSetParams(CUgraphExec executable, CUgraphNode node, CUgraphNodeParams* parameters) {
  return after_init([&] {
    Step& step = step_of(executable, node);
    Action action = changed(step.action, required(parameters));
    require(judge(step.action, action, executable->flags) == CU_GRAPH_EXEC_UPDATE_SUCCESS);
    if (is<Copy>(action)) require(is_one_row(as<Copy>(step.action)) && is_one_row(as<Copy>(action)));
    if (is<ChildGraph>(action)) {
      const Report report = update(step.bodies.front(), graph_of(parameters->graph.graph), executable->flags);
      require(report.result == CU_GRAPH_EXEC_UPDATE_SUCCESS);
    }
    step.action = std::move(action);
  });
}

CUresult cuGraphNodeSetEnabled(CUgraphExec executable, CUgraphNode node, unsigned is_enabled) {
  return after_init([&] { switch_of(executable, node) = is_enabled != 0; });
}

CUresult cuGraphNodeGetEnabled(CUgraphExec executable, CUgraphNode node, unsigned* is_enabled) {
  return after_init([&] { give(is_enabled, switch_of(executable, node)); });
}
