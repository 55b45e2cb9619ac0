// Graphs as they are run.
#pragma once

#include "dropin/driver/graphs/graph.h"

namespace ptxrun::dropin {

struct Step;

/// The order of the steps follows from that of the graph's last nodes and of each node's edges. That is how an update
/// pairs nodes, so it pairs steps by their indexes.
struct Plan {
  std::vector<Step> steps;
  std::vector<std::shared_ptr<void>> kept;  ///< The graph's own and the program's objects.
};

struct Step {
  CUgraphNode node;  ///< For reports on a plan that has just been made. The program may destroy it later.
  uint64_t node_id;
  Action action;
  std::vector<size_t> dependencies = {};  ///< Earlier steps.
  std::vector<Plan> bodies = {};
  uint32_t number = 0;  ///< Its node's place in the graph, for the sanitizer's reports.
  bool is_enabled = true;
  Task event_task = {};  ///< Set only in a launch's copy of the plan.
};

/// Thrown for a graph that cannot be instantiated.
struct BadGraph {
  CUgraphInstantiateResult result;
  CUgraphNode node;
  const char* why;
};

Plan plan_of(const CUgraph_st& graph, bool is_for_device = false);
/// Visits the steps of bodies too, at any depth.
void for_each_step(Plan& plan, const std::function<void(Step&)>& visit);

/// Only a stream's task may call it. Of the steps that are ready, the oldest node's goes first, and one that waits lets
/// others by.
void run(const Plan& plan, CUctx_st& context);

}  // namespace ptxrun::dropin

struct CUgraphExec_st {
  /// Launches of one executable graph take turns.
  struct LaunchOrder {
    uint64_t given = 0;
    uint64_t finished = 0;
    ptxrun::dropin::VectorClock clock;  ///< Of those that have finished.
  };

  ptxrun::dropin::Plan plan;
  uint64_t flags = 0;
  std::shared_ptr<LaunchOrder> turns = std::make_shared<LaunchOrder>();
};

namespace ptxrun::dropin {
inline CUgraphExec_st& executable_of(CUgraphExec handle) { return object_of(handle, CUDA_ERROR_INVALID_VALUE); }
}  // namespace ptxrun::dropin
