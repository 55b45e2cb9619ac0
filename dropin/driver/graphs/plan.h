// Graphs as they are run.
#pragma once

#include "dropin/driver/graphs/graph.h"

namespace ptxrun::dropin {

struct Step;

/// The order of the steps follows from that of the graph's last nodes and of each node's edges. That is how an update
/// pairs nodes, so it pairs steps by their places.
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
  bool is_enabled = true;
  Task event_task = {};  ///< In a launch's copy.
};

/// Thrown for a graph that cannot be instantiated.
struct Flaw {
  CUgraphInstantiateResult result;
  CUgraphNode node;
  const char* why;
};

Plan plan_of(const CUgraph_st& graph, bool is_for_device = false);
/// At any depth.
void for_each_step(Plan& plan, const std::function<void(Step&)>& visit);

/// For a stream's task. Of the steps that are ready, the oldest node's goes first, and one that waits lets others by.
void run(const Plan& plan, CUctx_st& context);

}  // namespace ptxrun::dropin

struct CUgraphExec_st {
  /// Launches of one executable graph take turns.
  struct SeededOrder {
    uint64_t given = 0;
    uint64_t finished = 0;
  };

  ptxrun::dropin::Plan plan;
  uint64_t flags = 0;
  std::shared_ptr<SeededOrder> turns = std::make_shared<SeededOrder>();
};

namespace ptxrun::dropin {
inline CUgraphExec_st& executable_of(CUgraphExec handle) { return object_of(handle, CUDA_ERROR_INVALID_VALUE); }
}  // namespace ptxrun::dropin
