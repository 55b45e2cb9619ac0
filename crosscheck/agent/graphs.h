#pragma once

#include "crosscheck/agent/graph_stages.h"
#include "crosscheck/agent/launches.h"

namespace ptxrun::agent {

/// Keeps a graph that equals each of the program's executable graphs, since the driver tells nothing about those.
class Graphs {
 public:
  void instantiate(CUgraphExec executable, CUgraph graph);
  void update(CUgraphExec executable, CUgraph graph);
  /// Repeats a change to one of its nodes. `change` gets the agent's copy of the node.
  void change(CUgraphExec executable, CUgraphNode node, const std::function<CUresult(CUgraphNode)>& change);
  void enable(CUgraphExec executable, CUgraphNode node, bool is_enabled);
  void destroy(CUgraphExec executable);
  void forget(CUcontext context);

  /// Null if the launch only adds the graph to another. Throws Unchecked.
  std::unique_ptr<Attendant> attend_launch(CUgraphExec executable, CUstream stream);

 private:
  class StagedLaunch;

  struct Shadow {
    CUcontext context = nullptr;
    OwnedGraph graph = {};
    std::string why_unchecked = {};                  ///< If there is a reason, `graph` is null or out of date.
    std::map<CUgraphNode, CUgraphNode> copies = {};  ///< Of the nodes that it was instantiated from.
    std::set<CUgraphNode> disabled = {};             ///< Of the copies.
    std::vector<Node> nodes = {};                    ///< Those that are enabled.
    std::shared_ptr<const std::vector<Kernel*>> kernels = {};  ///< Of those nodes; null when they are to be read again.

    void copy(CUgraph source);
    void read_nodes(CUgraph source);
  };

  std::shared_ptr<Shadow> shadow_of(CUgraphExec executable);

  std::mutex mutex_;  ///< For the map alone. A program does not use one executable graph from two threads at once.
  std::map<CUgraphExec, std::shared_ptr<Shadow>> shadows_;
};

}  // namespace ptxrun::agent
