// Changing the edges of a graph, and listing its parts.
#include <algorithm>
#include <cstring>
#include <set>

#include "dropin/driver/graphs/graph.h"

namespace ptxrun::dropin {
namespace {

struct Edge {
  Dependency from;
  CUgraphNode to;
};
using Edges = std::vector<Edge>;

Dependency dependency_in(const CUgraph_st& graph, const CUgraphNode* nodes, const CUgraphEdgeData* data, size_t i) {
  require(nodes != nullptr && node_of(nodes[i]).graph == &graph);
  return {nodes[i], data != nullptr ? data[i] : CUgraphEdgeData{}};
}

/// Those that a call names, each once.
Edges edges_in(const CUgraph_st& graph, const CUgraphNode* from, const CUgraphNode* to, const CUgraphEdgeData* data,
               size_t count) {
  Edges edges;
  std::set<std::pair<CUgraphNode, CUgraphNode>> seen;
  for (size_t i = 0; i < count; ++i) {
    edges.push_back({dependency_in(graph, from, data, i), dependency_in(graph, to, nullptr, i).node});
    require(from[i] != to[i] && seen.emplace(from[i], to[i]).second);
  }
  return edges;
}

Edges edges_of(std::span<const CUgraphNode> nodes) {
  Edges edges;
  for (CUgraphNode node : nodes) {
    for (const Dependency& dependency : node->dependencies) edges.push_back({dependency, node});
  }
  return edges;
}

Dependencies::iterator find_edge(const Edge& edge) {
  return std::ranges::find(edge.to->dependencies, edge.from.node, &Dependency::node);
}

/// With no array, only the count. Otherwise as many as `count` has room for, and then zeros.
void give_edges(const Edges& edges, CUgraphNode* from, CUgraphNode* to, CUgraphEdgeData* data, size_t* count) {
  if (from == nullptr && to == nullptr) {
    require(data == nullptr);
    return give(count, edges.size());
  }
  require(required(count) > 0 || edges.empty());
  for (size_t i = 0; i < *count; ++i) {
    const Edge edge = i < edges.size() ? edges[i] : Edge{};
    require(data != nullptr || edge.from.is_plain(), CUDA_ERROR_LOSSY_QUERY);
    if (from != nullptr) from[i] = edge.from.node;
    if (to != nullptr) to[i] = edge.to;
    if (data != nullptr) data[i] = edge.from.data;
  }
  *count = std::min(*count, edges.size());
}

CUresult give_nodes(CUgraph graph, bool only_roots, CUgraphNode* nodes, size_t* count) {
  return after_init([&] {
    Edges ends;
    for (CUgraphNode node : graph_of(graph).nodes) {
      if (!only_roots || node->dependencies.empty()) ends.push_back({{}, node});
    }
    give_edges(ends, nullptr, nodes, nullptr, count);
  });
}

}  // namespace

Dependencies dependencies_in(const CUgraph_st& graph, const CUgraphNode* nodes, const CUgraphEdgeData* data,
                             size_t count) {
  Dependencies dependencies;
  std::set<CUgraphNode> seen;
  for (size_t i = 0; i < count; ++i) {
    dependencies.push_back(dependency_in(graph, nodes, data, i));
    require(seen.insert(nodes[i]).second);
  }
  return dependencies;
}

void check_edge(const Dependency& from, CUgraphNodeType to) {
  const auto& [from_port, to_port, type, reserved] = from.data;
  require(from_port <= CU_GRAPH_KERNEL_NODE_PORT_LAUNCH_ORDER && to_port == 0 &&
          type <= CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC && std::ranges::max(reserved) == 0);
  require(from.is_plain() || is<KernelLaunch>(from.node->action));
  require(type == CU_GRAPH_DEPENDENCY_TYPE_DEFAULT ? from_port != CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC
                                                   : to == CU_GRAPH_NODE_TYPE_KERNEL);
}

}  // namespace ptxrun::dropin

using namespace ptxrun::dropin;

CUresult cuGraphAddDependencies(CUgraph graph, const CUgraphNode* from, const CUgraphNode* to,
                                const CUgraphEdgeData* data, size_t count) {
  return after_init([&] {
    const Edges edges = edges_in(graph_of(graph), from, to, data, count);
    for (const Edge& edge : edges) {
      check_edge(edge.from, type_of(edge.to->action));
      require(find_edge(edge) == edge.to->dependencies.end());
    }
    for (const Edge& edge : edges) edge.to->dependencies.push_back(edge.from);
  });
}

CUresult cuGraphRemoveDependencies(CUgraph graph, const CUgraphNode* from, const CUgraphNode* to,
                                   const CUgraphEdgeData* data, size_t count) {
  return after_init([&] {
    const Edges edges = edges_in(graph_of(graph), from, to, data, count);
    require_removable_parts(*graph);
    for (const Edge& edge : edges) {
      const auto found = find_edge(edge);
      require(found != edge.to->dependencies.end() && std::memcmp(&found->data, &edge.from.data, sizeof *data) == 0);
    }
    for (const Edge& edge : edges) edge.to->dependencies.erase(find_edge(edge));
  });
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode* nodes, size_t* count) {
  return give_nodes(graph, false, nodes, count);
}
CUresult cuGraphGetRootNodes(CUgraph graph, CUgraphNode* nodes, size_t* count) {
  return give_nodes(graph, true, nodes, count);
}

CUresult cuGraphGetEdges(CUgraph graph, CUgraphNode* from, CUgraphNode* to, CUgraphEdgeData* data, size_t* count) {
  return after_init([&] {
    require((from == nullptr) == (to == nullptr));
    give_edges(edges_of(graph_of(graph).nodes), from, to, data, count);
  });
}

CUresult cuGraphNodeGetDependencies(CUgraphNode node, CUgraphNode* from, CUgraphEdgeData* data, size_t* count) {
  return after_init([&] { give_edges(edges_of(std::array{&node_of(node)}), from, nullptr, data, count); });
}

CUresult cuGraphNodeGetDependentNodes(CUgraphNode node, CUgraphNode* to, CUgraphEdgeData* data, size_t* count) {
  return after_init([&] {
    Edges edges = edges_of(node_of(node).graph->nodes);
    std::erase_if(edges, [&](const Edge& edge) { return edge.from.node != node; });
    give_edges(edges, nullptr, to, data, count);
  });
}
