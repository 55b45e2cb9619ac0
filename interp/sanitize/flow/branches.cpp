#include "interp/sanitize/flow/branches.h"

#include <set>

namespace ptxrun::sanitize {

Branches::Branches(const ir::Function& function) : function_(function) {
  const ir::ControlFlow flow = ir::build_control_flow(function);
  const std::vector<uint32_t> order = ir::reconvergent_order(flow);
  const auto end = static_cast<uint32_t>(order.size());
  std::vector<uint32_t> rank_of_block(flow.blocks.size());
  for (uint32_t rank = 0; rank < end; ++rank) rank_of_block[order[rank]] = rank;
  ranks_.assign(function.body.size(), end);
  blocks_.resize(end + 1);
  for (uint32_t rank = 0; rank < end; ++rank) {
    const ir::BasicBlock& source = flow.blocks[order[rank]];
    RankedBlock& block = blocks_[rank];
    block.body = std::span(function.body).subspan(source.begin, source.end - source.begin);
    std::fill_n(ranks_.begin() + source.begin, block.body.size(), rank);
    for (const uint32_t successor : source.successors) block.successors.push_back(rank_of_block[successor]);
    if (block.body.empty() || block.body.back().has(Effect::kReturn, Effect::kExit)) block.successors.push_back(end);
  }
  find_loops();
}

// A loop lies in one piece, from its header to its last back edge or to the end of a loop within it.
void Branches::find_loops() {
  std::map<uint32_t, uint32_t> last_back_edges;
  for (uint32_t rank = 0; rank < blocks_.size(); ++rank) {
    for (const uint32_t successor : blocks_[rank].successors) {
      if (successor <= rank) last_back_edges[successor] = rank;
    }
  }
  for (auto header = last_back_edges.begin(); header != last_back_edges.end(); ++header) {
    Loop& loop = loops_.emplace_back(Loop{header->first, header->second});
    for (auto inner = header; inner != last_back_edges.end() && inner->first <= loop.last; ++inner)
      loop.last = std::max(loop.last, inner->second);
    for (uint32_t rank = loop.first; rank <= loop.last; ++rank) {
      for (const ir::Instruction& instruction : blocks_[rank].body) loop.instructions.push_back(&instruction);
    }
  }
}

uint32_t Branches::rank_of(const ir::Instruction& instruction) const {
  return ranks_[static_cast<size_t>(&instruction - function_.body.data())];
}

const Instructions& Branches::region_of(const ir::Instruction& branch) {
  const auto [region, is_new] = regions_.try_emplace(&branch);
  if (!is_new) return region->second;
  const std::vector<uint32_t>& ways = blocks_[rank_of(branch)].successors;
  std::set<uint32_t> seen(ways.begin(), ways.end());
  for (std::set<uint32_t> ahead = seen; ahead.size() > 1;) {
    const RankedBlock& block = blocks_[ahead.extract(ahead.begin()).value()];
    for (const ir::Instruction& instruction : block.body) region->second.push_back(&instruction);
    for (const uint32_t successor : block.successors) {
      if (seen.insert(successor).second) ahead.insert(successor);
    }
  }
  return region->second;
}

const Branches::Loop* Branches::loop_left_by(const ir::Instruction& branch) const {
  const uint32_t rank = rank_of(branch);
  const auto found = std::ranges::find_if(loops_, [&](const Loop& loop) {
    const auto is_inside = [&](uint32_t block) { return loop.first <= block && block <= loop.last; };
    return is_inside(rank) && !std::ranges::all_of(blocks_[rank].successors, is_inside);
  });
  return found != loops_.end() ? &*found : nullptr;
}

bool Branches::leads_into(const ir::Instruction& branch, const Loop& loop) const {
  constexpr int kMostHops = 3;
  std::set<uint32_t> reached = {rank_of(branch)};
  for (int hop = 0; hop < kMostHops && rank_of(branch) < loop.first; ++hop) {
    std::set<uint32_t> next;
    for (const uint32_t rank : reached) next.insert(blocks_[rank].successors.begin(), blocks_[rank].successors.end());
    if (next.contains(loop.first)) return true;
    reached = std::move(next);
  }
  return false;
}

}  // namespace ptxrun::sanitize
