// A graph runs all at once, so its kernels cannot be observed as they are. In its place the agent launches *stages*:
// smaller graphs, in which each kernel that it checks is alone. The program's own launch is meanwhile made to do
// nothing.
#pragma once

#include <set>

#include "crosscheck/agent/gpu_snapshot.h"
#include "crosscheck/agent/kernels.h"

namespace ptxrun::agent {

struct DestroyGraph {
  void operator()(CUgraph graph) const { cuGraphDestroy(graph); }
  void operator()(CUgraphExec graph) const { cuGraphExecDestroy(graph); }
};
using OwnedGraph = std::unique_ptr<CUgraph_st, DestroyGraph>;
using OwnedExecutable = std::unique_ptr<CUgraphExec_st, DestroyGraph>;

/// One node of a graph, or of a graph within it.
struct Node {
  CUgraph graph = nullptr;
  CUgraphNode handle = nullptr;
  CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
  Kernel* kernel = nullptr;
  size_t place = 0;  ///< Among the nodes of `graph` itself, in order.
};

// All of these throw Unchecked.

OwnedGraph clone_of(CUgraph graph);
/// Only its own, and not those of its child graphs.
std::vector<CUgraphNode> handles_in(CUgraph graph);
/// In an order in which they can run one by one, with the nodes of each child graph in its place.
std::vector<Node> nodes_in_order(CUgraph graph);
/// It points into the node.
LaunchRequest request_of(CUgraphNode kernel_node, CUstream stream);
/// A graph of these consecutive nodes alone, which must all be of one graph.
OwnedExecutable stage_of(std::span<const Node> nodes);
/// A graph of the same shape whose nodes change nothing, to update an executable graph with.
OwnedGraph idle_twin_of(CUgraph graph);
void update(CUgraphExec executable, CUgraph graph);

/// Call this as a context is destroyed.
void forget_idle_parts(CUcontext context);

}  // namespace ptxrun::agent
