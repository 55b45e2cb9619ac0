// A slice is closed under dependence: with each instruction that has an effect, it holds every instruction of the loop
// that feeds it a value or decides whether it runs.
#include "interp/ir/loop_slice.h"

#include <algorithm>
#include <limits>

namespace ptxrun::ir {
namespace {

/// For each basic block, whether it is a member.
using BlockSet = std::vector<bool>;
using Edges = std::vector<std::vector<uint32_t>>;

Edges edges_of(const ControlFlow& flow, bool backward) {
  Edges edges(flow.blocks.size());
  for (uint32_t block = 0; block < flow.blocks.size(); ++block) {
    for (const uint32_t successor : flow.blocks[block].successors)
      edges[backward ? successor : block].push_back(backward ? block : successor);
  }
  return edges;
}

/// The blocks that are one edge or more from `start`.
BlockSet reached_from(uint32_t start, const Edges& edges) {
  BlockSet reached(edges.size());
  for (std::vector<uint32_t> pending = edges[start]; !pending.empty();) {
    const uint32_t block = pending.back();
    pending.pop_back();
    if (reached[block]) continue;
    reached[block] = true;
    pending.insert(pending.end(), edges[block].begin(), edges[block].end());
  }
  return reached;
}

/// Whether it does more than branch, sleep, or compute the function's own registers.
bool acts_beyond_registers(const Instruction& instruction) {
  if (instruction.is(Opcode::kBra)) return false;
  bool writes_module_register = false;
  for_each_value(instruction, [&](const Value& value, bool is_written) {
    writes_module_register |= is_written && value.reg != nullptr && value.reg->module_scope;
  });
  return writes_module_register || !instruction.effects().is_pure(Effect::kSleep, Effect::kCarryIn);
}

/// Takes the effects, and adds what they depend on. A branch is added only if it chooses between different members:
/// the weak control closure of Danicic and others (2011).
class SliceBuilder {
 public:
  SliceBuilder(const Function& function, const ControlFlow& flow, BlockSet loop)
      : function_(function),
        flow_(flow),
        loop_(std::move(loop)),
        holds_member_(loop_.size()),
        slice_{std::vector<bool>(function.body.size()), std::vector<bool>(function.registers.size()), {}} {}

  LoopSlice build() && {
    for (const Parameter& result : function_.signature.results) {
      for (const Register* reg : result.registers) slice_.registers[reg->index] = true;
    }
    add_each(acts_beyond_registers);
    add_delay_loops();
    do {
      while (add_each([&](const Instruction& instruction) { return writes_member(instruction); })) {
      }
    } while (add_deciding_branches());
    link_instructions();
    return std::move(slice_);
  }

 private:
  static constexpr uint32_t kNoBlock = std::numeric_limits<uint32_t>::max();

  void add(uint32_t block, uint32_t index) {
    holds_member_[block] = slice_.instructions[index] = true;
    for_each_value(function_.body[index], [&](const Value& value, bool is_written) {
      if (!is_written && value.reg != nullptr && !value.reg->module_scope) slice_.registers[value.reg->index] = true;
    });
  }

  /// Goes backward, so that one pass follows a chain of values. Returns whether it added any.
  template <class Belongs>
  bool add_each(const Belongs& belongs) {
    bool added = false;
    for (auto block = static_cast<uint32_t>(loop_.size()); block-- > 0;) {
      for (uint32_t index = flow_.blocks[block].end; loop_[block] && index-- > flow_.blocks[block].begin;) {
        if (slice_.instructions[index] || !belongs(function_.body[index])) continue;
        add(block, index);
        added = true;
      }
    }
    return added;
  }

  bool writes_member(const Instruction& instruction) const {
    bool writes = false;
    for_each_value(instruction, [&](const Value& value, bool is_written) {
      writes |= is_written && value.reg != nullptr && !value.reg->module_scope && slice_.registers[value.reg->index];
    });
    return writes;
  }

  bool is_outside_slice(uint32_t block) const {
    return loop_[block] && !holds_member_[block] && flow_.blocks[block].begin != flow_.blocks[block].end;
  }

  /// An inner loop with no effect would otherwise vanish, and a thread that is only delayed in it would seem stuck.
  void add_delay_loops() {
    Edges edges = edges_of(flow_, false);
    for (uint32_t block = 0; block < edges.size(); ++block) {
      if (!is_outside_slice(block)) edges[block].clear();
    }
    for (uint32_t block = 0; block < edges.size(); ++block) {
      // Every cycle has an edge that does not go forward.
      const bool goes_back = std::ranges::any_of(edges[block], [&](uint32_t to) { return to <= block; });
      if (goes_back && reached_from(block, edges)[block]) add(block, flow_.blocks[block].end - 1);
    }
  }

  /// Finds for each block the next one that holds a member, or lies outside the loop.
  bool add_deciding_branches() {
    std::vector<uint32_t>& next = next_block_;
    next.assign(loop_.size(), kNoBlock);
    for (uint32_t block = 0; block < next.size(); ++block) {
      if (!is_outside_slice(block)) next[block] = block;
    }
    bool added = false;
    for (bool is_open = true; is_open;) {
      is_open = false;
      for (auto block = static_cast<uint32_t>(next.size()); block-- > 0;) {
        const std::vector<uint32_t>& successors = flow_.blocks[block].successors;
        if (!loop_[block] || successors.empty()) continue;
        if (std::ranges::any_of(successors, [&](uint32_t to) { return next[to] == kNoBlock; })) {
          is_open = true;
          continue;
        }
        const uint32_t first = next[successors.front()];
        const uint32_t last_index = flow_.blocks[block].end - 1;
        const bool decides = std::ranges::any_of(successors, [&](uint32_t to) { return next[to] != first; });
        if (decides && !slice_.instructions[last_index]) {
          add(block, last_index);
          added = true;
        }
        if (next[block] == kNoBlock) next[block] = decides ? block : first;
      }
    }
    return added;
  }

  void link_instructions() {
    const auto entry_of = [&](uint32_t block) {
      const BasicBlock& next = flow_.blocks[next_block_[block]];
      uint32_t index = next.begin;
      while (holds_member_[next_block_[block]] && !slice_.instructions[index]) ++index;
      return index;
    };
    slice_.next.resize(function_.body.size());
    for (uint32_t block = 0; block < loop_.size(); ++block) {
      const auto& [begin, end, successors, fallthrough] = flow_.blocks[block];
      uint32_t next = loop_[block] && !successors.empty() ? entry_of(successors.front()) : end;
      for (uint32_t index = end; index-- > begin;)
        slice_.next[index] = next = slice_.instructions[index] || !loop_[block] ? index : next;
    }
  }

  const Function& function_;
  const ControlFlow& flow_;
  BlockSet loop_;
  BlockSet holds_member_;
  LoopSlice slice_;
  std::vector<uint32_t> next_block_;
};

}  // namespace

const LoopSlice* LoopSlicer::loop_around(const Instruction& instruction) {
  const auto index = static_cast<uint32_t>(&instruction - function_.body.data());
  const auto block =
      static_cast<uint32_t>(std::ranges::upper_bound(flow_.blocks, index, {}, &BasicBlock::end) - flow_.blocks.begin());
  const auto [entry, is_new] = by_block_.try_emplace(block);
  if (is_new) {
    BlockSet loop = reached_from(block, edges_of(flow_, false));
    const BlockSet before = reached_from(block, edges_of(flow_, true));
    for (size_t i = 0; i < loop.size(); ++i) loop[i] = loop[i] && before[i];
    if (loop[block]) entry->second = SliceBuilder(function_, flow_, std::move(loop)).build();
  }
  return entry->second ? &*entry->second : nullptr;
}

const LoopSlice& LoopSlicer::whole_function() {
  if (!whole_) whole_ = SliceBuilder(function_, flow_, BlockSet(flow_.blocks.size(), true)).build();
  return *whole_;
}

}  // namespace ptxrun::ir
