#include "interp/coverage/counted_flow.h"

#include <map>

#include "interp/ir/control_flow.h"
#include "interp/machine/counters.h"

namespace ptxrun::coverage {

CountedFlow::CountedFlow(const ir::Function& function, std::span<const uint64_t> counters)
    : function_(function), counters_(counters), block_of_(function.body.size(), kNone) {
  const ir::ControlFlow flow = ir::build_control_flow(function);
  const std::vector<uint32_t> order = ir::reconvergent_order(flow);
  std::vector<uint32_t> positions(flow.blocks.size());
  for (uint32_t i = 0; i < order.size(); ++i) positions[order[i]] = i;
  for (const uint32_t number : order) {
    const ir::BasicBlock& from = flow.blocks[number];
    std::fill(block_of_.begin() + from.begin, block_of_.begin() + from.end, positions[number]);
    Block& block = blocks_.emplace_back(Block{from.begin, from.end});
    if (from.begin == from.end) continue;
    const uint32_t last = from.end - 1;
    const bool leaves = at(last).transfers_control() || at(last).has(Effect::kTrap);
    const uint64_t leaving = !leaves ? 0 : at(last).guard ? passes(last) : arrivals(last);
    const uint32_t targets = at(last).is(Opcode::kBrxIdx) ? machine::first_target_counter(function, last) : 0;
    for (const uint32_t successor : from.successors) {
      const bool goes_onward = from.fallthrough && block.edges.size() + 1 == from.successors.size();
      block.edges.push_back({positions[successor], goes_onward    ? arrivals(last) - leaving
                                                   : targets != 0 ? counter(targets + block.edges.size())
                                                                  : leaving});
    }
  }
  find_loops();
}

uint64_t CountedFlow::arrivals(uint32_t instruction) const { return counter(machine::arrivals_counter(instruction)); }

uint64_t CountedFlow::passes(uint32_t instruction) const {
  // A process that is killed as it adds its counts may leave them uneven.
  return std::min(arrivals(instruction), counter(machine::passes_counter(instruction)));
}

std::vector<uint64_t> CountedFlow::target_counts(uint32_t instruction) const {
  std::map<uint32_t, uint64_t> by_place;
  for (const Edge& edge : blocks_[block_of(instruction)].edges) by_place[blocks_[edge.to].begin] += edge.count;
  std::vector<uint64_t> counts;
  counts.reserve(by_place.size());
  for (const auto& [place, count] : by_place) counts.push_back(count);
  return counts;
}

uint32_t CountedFlow::writer_before(uint32_t instruction, const ir::Register* reg) const {
  for (uint32_t i = instruction; reg != nullptr && i-- > blocks_[block_of(instruction)].begin;) {
    bool writes = false;
    ir::for_each_value(at(i),
                       [&](const ir::Value& value, bool is_written) { writes |= is_written && value.reg == reg; });
    if (writes) return i;
  }
  return kNone;
}

void CountedFlow::find_loops() {
  std::map<uint32_t, Loop> by_header;
  for (uint32_t block = 0; block < blocks_.size(); ++block) {
    for (const Edge& edge : blocks_[block].edges) {
      if (edge.to > block) continue;
      Loop& loop = by_header[edge.to];
      loop.header = edge.to;
      loop.latch = loop.last = block;
      loop.back_count += edge.count;
    }
  }
  for (const auto& [header, loop] : by_header) loops_.push_back(loop);
  // An inner loop may come after the last latch of the one around it.
  for (size_t i = loops_.size(); i-- > 0;) {
    for (size_t inner = i + 1; inner < loops_.size() && loops_[i].has(loops_[inner].header); ++inner)
      loops_[i].last = std::max(loops_[i].last, loops_[inner].last);
  }
  for (uint32_t number = 0; number < loops_.size(); ++number) {
    Loop& loop = loops_[number];
    loop.parent = blocks_[loop.header].loop;
    loop.test = test_of(loop);
    for (uint32_t block = loop.header; block <= loop.last; ++block) blocks_[block].loop = number;
  }
}

uint32_t CountedFlow::test_of(const Loop& loop) const {
  const Block& latch = blocks_[loop.latch];
  if (is_conditional_branch(at(latch.end - 1))) return latch.end - 1;
  // The test may instead leave the loop, and be followed by a jump back.
  const auto only_passes_on = [](const ir::Instruction& each) { return each.is(Opcode::kMov, Opcode::kBra); };
  if (loop.latch == loop.header ||
      !std::all_of(function_.body.begin() + latch.begin, function_.body.begin() + latch.end, only_passes_on))
    return kNone;
  const Block& before = blocks_[loop.latch - 1];
  const bool leaves = std::ranges::any_of(before.edges, [&](const Edge& edge) { return !loop.has(edge.to); });
  return leaves && is_conditional_branch(at(before.end - 1)) ? before.end - 1 : kNone;
}

}  // namespace ptxrun::coverage
