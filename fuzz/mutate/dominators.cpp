// Cooper, Harvey and Kennedy's iteration.
#include "fuzz/mutate/dominators.h"

#include <utility>

namespace ptxrun::mutate {
namespace {

using Edges = std::vector<uint32_t> reduce::Flow::Node::*;

std::vector<uint32_t> postorder_from(const reduce::Flow& flow, uint32_t root, Edges forward) {
  std::vector<uint32_t> order;
  std::vector<bool> is_seen(flow.end() + 1);
  is_seen[root] = true;
  for (std::vector<std::pair<uint32_t, size_t>> path = {{root, 0}}; !path.empty();) {
    const auto [node, edge] = path.back();
    ++path.back().second;
    if (edge == (flow[node].*forward).size()) {
      order.push_back(node);
      path.pop_back();
    } else if (const uint32_t next = (flow[node].*forward)[edge]; !is_seen[next]) {
      is_seen[next] = true;
      path.emplace_back(next, 0);
    }
  }
  return order;
}

std::vector<uint32_t> dominators_from(const reduce::Flow& flow, uint32_t root, Edges forward, Edges backward) {
  const std::vector<uint32_t> order = postorder_from(flow, root, forward);
  std::vector<size_t> rank(flow.end() + 1);
  for (size_t i = 0; i < order.size(); ++i) rank[order[i]] = i;
  std::vector<uint32_t> parents(rank.size(), kNoNode);
  parents[root] = root;
  const auto common_ancestor = [&](uint32_t a, uint32_t b) {
    while (a != b) rank[a] < rank[b] ? a = parents[a] : b = parents[b];
    return a;
  };
  for (bool changed = true; std::exchange(changed, false);) {
    for (size_t i = order.size() - 1; i-- > 0;) {
      uint32_t parent = kNoNode;
      for (const uint32_t from : flow[order[i]].*backward) {
        if (parents[from] != kNoNode) parent = parent == kNoNode ? from : common_ancestor(parent, from);
      }
      changed |= std::exchange(parents[order[i]], parent) != parent;
    }
  }
  parents[root] = kNoNode;
  return parents;
}

}  // namespace

std::vector<uint32_t> immediate_dominators(const reduce::Flow& flow) {
  return dominators_from(flow, 0, &reduce::Flow::Node::successors, &reduce::Flow::Node::predecessors);
}

std::vector<uint32_t> immediate_postdominators(const reduce::Flow& flow) {
  return dominators_from(flow, flow.end(), &reduce::Flow::Node::predecessors, &reduce::Flow::Node::successors);
}

}  // namespace ptxrun::mutate
