#include "interp/ir/control_flow.h"

#include <algorithm>

namespace ptxrun::ir {
namespace {

bool ends_block(const Instruction& instruction) {
  return instruction.transfers_control() || instruction.has(Effect::kTrap);
}

/// Orders a graph by its strongly connected components, then each component in the same way without the edges into
/// its header (Bourdoncle's weak topological order). Irreducible loops need no special case.
class LoopOrder {
 public:
  explicit LoopOrder(const ControlFlow& flow) : flow_(flow), nodes_(flow.blocks.size()) {}

  std::vector<uint32_t> order() {
    std::vector<uint32_t> ordered;
    // Last to come is at the bottom.
    std::vector<std::vector<uint32_t>> pending = components_from({0});
    while (!pending.empty()) {
      const std::vector<uint32_t> component = std::move(pending.back());
      pending.pop_back();
      const uint32_t header = component.front();
      ordered.push_back(header);
      if (component.size() == 1) continue;
      for (const uint32_t member : component) nodes_[member] = {.finished = member == header};
      for (auto& inner : components_from(flow_.blocks[header].successors)) pending.push_back(std::move(inner));
    }
    return ordered;
  }

 private:
  struct Node {
    uint32_t number = 0;  ///< Zero until visited.
    uint32_t lowest = 0;
    bool finished = false;
  };
  struct Visit {
    uint32_t block;
    size_t next_edge;
    size_t stack_size;
  };

  /// Tarjan's algorithm over the unfinished nodes, without recursion. Components come out in reverse topological
  /// order, each with its header first.
  std::vector<std::vector<uint32_t>> components_from(const std::vector<uint32_t>& roots) {
    std::vector<std::vector<uint32_t>> components;
    std::vector<uint32_t> stack;
    std::vector<Visit> visits;
    uint32_t count = 0;
    const auto enter = [&](uint32_t block) {
      nodes_[block].number = nodes_[block].lowest = ++count;
      visits.push_back({block, 0, stack.size()});
      stack.push_back(block);
    };
    for (const uint32_t root : roots) {
      if (!nodes_[root].finished) enter(root);
      while (!visits.empty()) {
        Visit& visit = visits.back();
        Node& node = nodes_[visit.block];
        const auto& successors = flow_.blocks[visit.block].successors;
        if (visit.next_edge < successors.size()) {
          const uint32_t next = successors[visit.next_edge];
          if (nodes_[next].number == 0 && !nodes_[next].finished) {
            enter(next);
            continue;
          }
          if (!nodes_[next].finished) node.lowest = std::min(node.lowest, nodes_[next].lowest);
          ++visit.next_edge;
          continue;
        }
        if (node.lowest == node.number) {
          components.emplace_back(stack.begin() + static_cast<ptrdiff_t>(visit.stack_size), stack.end());
          stack.resize(visit.stack_size);
          for (const uint32_t member : components.back()) nodes_[member].finished = true;
        }
        visits.pop_back();
      }
    }
    return components;
  }

  const ControlFlow& flow_;
  std::vector<Node> nodes_;
};

}  // namespace

ControlFlow build_control_flow(const Function& function) {
  const auto size = static_cast<uint32_t>(function.body.size());
  std::vector<uint32_t> starts = {0, size};
  for (uint32_t i = 0; i < size; ++i) {
    if (!ends_block(function.body[i])) continue;
    starts.push_back(i + 1);
    for (const Operand& operand : function.body[i].operands) {
      for (const uint32_t label : operand.labels) starts.push_back(function.labels[label].position);
    }
  }
  std::ranges::sort(starts);
  starts.erase(std::unique(starts.begin(), starts.end()), starts.end());

  ControlFlow flow;
  for (const Label& label : function.labels) {
    flow.block_of_label.push_back(
        static_cast<uint32_t>(std::ranges::lower_bound(starts, label.position) - starts.begin()));
  }
  for (uint32_t index = 0; index + 1 < starts.size(); ++index) {
    BasicBlock block{starts[index], starts[index + 1], {}, std::nullopt};
    const Instruction& last = function.body[block.end - 1];
    for (const Operand& operand : last.operands) {
      for (const uint32_t label : operand.labels) block.successors.push_back(flow.block_of_label[label]);
    }
    // Visited last, so that it comes first in the order.
    if (!ends_block(last) || last.guard) block.successors.push_back(block.fallthrough.emplace(index + 1));
    flow.blocks.push_back(std::move(block));
  }
  flow.blocks.push_back({size, size, {}, std::nullopt});
  return flow;
}

std::vector<uint32_t> reconvergent_order(const ControlFlow& flow) { return LoopOrder(flow).order(); }

}  // namespace ptxrun::ir
