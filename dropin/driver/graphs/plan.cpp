#include "dropin/driver/graphs/plan.h"

#include <algorithm>
#include <set>

#include "dropin/driver/graphs/conditions.h"

namespace ptxrun::dropin {
namespace {

/// Depth first, from the nodes that nothing depends on. It does not recurse, as a captured chain may be very long.
std::vector<CUgraphNode> in_dependency_order(const CUgraph_st& graph) {
  std::set<CUgraphNode> awaited;
  for (CUgraphNode node : graph.nodes) {
    for (const Dependency& each : node->dependencies) awaited.insert(each.node);
  }
  std::vector<CUgraphNode> starts = graph.nodes;
  // The other nodes follow as starts, so that a cycle is found even if no last node depends on it.
  std::stable_partition(starts.begin(), starts.end(), [&](CUgraphNode node) { return !awaited.contains(node); });

  std::vector<CUgraphNode> order;
  std::map<CUgraphNode, bool> is_ordered;
  std::vector<std::pair<CUgraphNode, size_t>> path;
  const auto enter = [&](CUgraphNode node) {
    const auto [entry, is_new] = is_ordered.emplace(node, false);
    if (is_new) path.emplace_back(node, 0);
    if (!is_new && !entry->second)
      throw BadGraph{CUDA_GRAPH_INSTANTIATE_INVALID_STRUCTURE, node, "the graph has a cycle"};
  };
  for (CUgraphNode start : starts) {
    for (enter(start); !path.empty();) {
      auto& [node, followed] = path.back();
      if (followed < node->dependencies.size()) {
        enter(node->dependencies[followed++].node);
      } else {
        is_ordered[node] = true;
        order.push_back(node);
        path.pop_back();
      }
    }
  }
  return order;
}

void check_body_of_conditional(Step& step) {
  if (!is<KernelLaunch, Copy, Memset, ChildGraph, Empty, Conditional>(step.action)) {
    throw BadGraph{CUDA_GRAPH_INSTANTIATE_NODE_OPERATION_NOT_SUPPORTED, step.node,
                   "a conditional's body has only kernel, memcpy, memset, child graph, empty and conditional nodes"};
  }
}

}  // namespace

Plan plan_of(const CUgraph_st& graph, bool is_for_device) {
  Plan plan{{}, graph.kept};
  for (const auto& [object, references] : graph.user_objects) plan.kept.push_back(references.life);
  for (const auto& condition : graph.conditions) {
    if (!condition->has_node)
      throw BadGraph{CUDA_GRAPH_INSTANTIATE_CONDITIONAL_HANDLE_UNUSED, nullptr, "a conditional handle has no node"};
  }
  std::map<CUgraphNode, uint32_t> numbers;
  for (CUgraphNode node : graph.nodes) numbers.emplace(node, numbers.size());
  std::map<CUgraphNode, size_t> indexes;
  for (CUgraphNode node : in_dependency_order(graph)) {
    if (is_for_device && !is<KernelLaunch, Copy, Memset, ChildGraph>(node->action)) {
      throw BadGraph{CUDA_GRAPH_INSTANTIATE_NODE_OPERATION_NOT_SUPPORTED, node,
                     "a graph for launch from the device has only kernel, memcpy, memset and child graph nodes"};
    }
    if (is<KernelLaunch>(node->action)) check_action(node->action);
    indexes[node] = plan.steps.size();
    Step& step = plan.steps.emplace_back(Step{node, node->id, node->action});
    step.number = numbers.at(node);
    for (const Dependency& each : node->dependencies) step.dependencies.push_back(indexes.at(each.node));
    for (CUgraph body : node->bodies) {
      step.bodies.push_back(plan_of(*body, is_for_device));
      if (is<Conditional>(step.action)) for_each_step(step.bodies.back(), check_body_of_conditional);
    }
  }
  return plan;
}

void for_each_step(Plan& plan, const std::function<void(Step&)>& visit) {
  for (Step& step : plan.steps) {
    visit(step);
    for (Plan& body : step.bodies) for_each_step(body, visit);
  }
}

}  // namespace ptxrun::dropin
