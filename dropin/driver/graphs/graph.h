// Graphs as the program builds them.
#pragma once

#include "dropin/driver/graphs/actions.h"

namespace ptxrun::dropin {

struct Dependency {
  CUgraphNode node;
  CUgraphEdgeData data = {};

  bool is_plain() const { return data.from_port == 0 && data.type == 0; }
};
using Dependencies = std::vector<Dependency>;

/// References to a user object, which is destroyed when `life` has no owner left.
struct UserReferences {
  std::shared_ptr<void> life;
  uint64_t count = 0;
};

}  // namespace ptxrun::dropin

struct CUgraphNode_st {
  CUgraph graph = nullptr;
  ptxrun::dropin::Action action;
  ptxrun::dropin::Dependencies dependencies;
  CUcontext context = nullptr;       ///< That of a node of memory operations.
  std::vector<CUgraph> bodies = {};  ///< It owns them: a child graph, or a conditional's.
  uint64_t id = ptxrun::dropin::new_id();
  uint64_t cloned_from = 0;
  std::vector<void*> argument_pointers = {};  ///< Lent to the program.
};

struct CUgraph_st {
  uint64_t id = ptxrun::dropin::new_id();
  std::vector<CUgraphNode> nodes;  ///< It owns them. The oldest is first.
  CUgraph parent = nullptr;
  bool is_being_captured = false;
  std::weak_ptr<CUgraphExec_st> latest_instance;
  std::vector<std::shared_ptr<ptxrun::dropin::Condition>> conditions;
  std::map<CUuserObject, ptxrun::dropin::UserReferences> user_objects;
  std::vector<std::shared_ptr<void>> kept;  ///< Our own objects that its nodes use.
};

namespace ptxrun::dropin {

inline CUgraph_st& graph_of(CUgraph handle) { return object_of(handle, CUDA_ERROR_INVALID_VALUE); }
inline CUgraphNode_st& node_of(CUgraphNode handle) { return object_of(handle, CUDA_ERROR_INVALID_VALUE); }

CUgraph new_graph(CUgraph parent = nullptr);
CUgraph clone(const CUgraph_st& graph, CUgraph parent);
void destroy(CUgraph_st& graph);

/// Whether it has memory nodes or conditional nodes, whose addresses and handles two copies could not share.
bool is_unique(const CUgraph_st& graph);
/// Refuses a graph that nothing may be taken out of.
void require_removable_parts(const CUgraph_st& graph);

/// Refuses nodes of another graph, and a node that comes twice. `data` may be null.
Dependencies dependencies_in(const CUgraph_st& graph, const CUgraphNode* nodes, const CUgraphEdgeData* data,
                             size_t count);
void check_edge(const Dependency& from, CUgraphNodeType to);
CUgraphNode_st& add_node(CUgraph_st& graph, Action action, Dependencies dependencies);

}  // namespace ptxrun::dropin
