// Creating, cloning and destroying graphs and their nodes.
#include "dropin/driver/graphs/graph.h"

#include <algorithm>

#include "dropin/driver/graphs/conditions.h"

namespace ptxrun::dropin {
namespace {

/// Whether it has a node of one of these kinds, at any depth.
template <class... Kinds>
bool has(const CUgraph_st& graph) {
  return std::ranges::any_of(graph.nodes, [](CUgraphNode node) {
    return is<Kinds...>(node->action) ||
           std::ranges::any_of(node->bodies, [](CUgraph body) { return has<Kinds...>(*body); });
  });
}

void destroy_node(CUgraphNode_st& node) {
  if (is<Conditional>(node.action)) as<Conditional>(node.action).condition->has_node = false;
  for (CUgraph body : node.bodies) destroy(*body);
  Handles<CUgraphNode_st>::remove(&node);
}

}  // namespace

CUgraph new_graph(CUgraph parent) {
  CUgraph graph = Handles<CUgraph_st>::add(CUgraph_st());
  graph->parent = parent;
  return graph;
}

CUgraph clone(const CUgraph_st& graph, CUgraph parent) {
  if (is_unique(graph)) refuse(CUDA_ERROR_NOT_SUPPORTED, "a graph with memory or conditional nodes cannot be cloned");
  CUgraph copy = new_graph(parent);
  copy->user_objects = graph.user_objects;
  copy->kept = graph.kept;
  std::map<CUgraphNode, CUgraphNode> twins;
  for (CUgraphNode node : graph.nodes) {
    CUgraphNode twin = twins[node] = &add_node(*copy, node->action, node->dependencies);
    twin->context = node->context;
    twin->cloned_from = node->id;
    for (CUgraph body : node->bodies) twin->bodies.push_back(clone(*body, copy));
  }
  for (CUgraphNode twin : copy->nodes) {
    for (Dependency& dependency : twin->dependencies) dependency.node = twins.at(dependency.node);
  }
  return copy;
}

void destroy(CUgraph_st& graph) {
  for (CUgraphNode node : graph.nodes) destroy_node(*node);
  Handles<CUgraph_st>::remove(&graph);
}

bool is_unique(const CUgraph_st& graph) { return has<Allocate, Free, Conditional>(graph); }

void require_removable_parts(const CUgraph_st& graph) {
  if (has<Allocate, Free>(graph))
    refuse(CUDA_ERROR_NOT_SUPPORTED, "nodes and edges cannot be removed from a graph with memory nodes");
}

CUgraphNode_st& add_node(CUgraph_st& graph, Action action, Dependencies dependencies) {
  return *graph.nodes.emplace_back(Handles<CUgraphNode_st>::add({&graph, std::move(action), std::move(dependencies)}));
}

}  // namespace ptxrun::dropin

using namespace ptxrun::dropin;

CUresult cuGraphCreate(CUgraph* graph, unsigned flags) {
  return after_init([&] {
    require(graph != nullptr && flags == 0);
    *graph = new_graph();
  });
}

CUresult cuGraphDestroy(CUgraph graph) {
  return after_init([&] {
    require(graph_of(graph).parent == nullptr);
    require(!graph->is_being_captured, CUDA_ERROR_ILLEGAL_STATE);
    destroy(*graph);
  });
}

CUresult cuGraphClone(CUgraph* copy, CUgraph graph) {
  return after_init([&] {
    require(copy != nullptr);
    *copy = clone(graph_of(graph), nullptr);
  });
}

CUresult cuGraphNodeFindInClone(CUgraphNode* twin, CUgraphNode original, CUgraph copy) {
  return after_init([&] {
    const auto found = std::ranges::find(graph_of(copy).nodes, node_of(original).id, &CUgraphNode_st::cloned_from);
    require(found != copy->nodes.end());
    give(twin, *found);
  });
}

CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType* type) {
  return after_init([&] { give(type, type_of(node_of(node).action)); });
}

CUresult cuGraphDestroyNode(CUgraphNode node) {
  return after_init([&] {
    CUgraph_st& graph = *node_of(node).graph;
    require(!graph.is_being_captured, CUDA_ERROR_ILLEGAL_STATE);
    require_removable_parts(graph);
    std::erase(graph.nodes, node);
    for (CUgraphNode other : graph.nodes)
      std::erase_if(other->dependencies, [&](const Dependency& each) { return each.node == node; });
    destroy_node(*node);
  });
}
