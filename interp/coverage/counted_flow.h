// A function's control flow, with the number of threads that took each way.
#pragma once

#include <span>
#include <vector>

#include "interp/ir/program.h"

namespace ptxrun::coverage {

/// Stands for no block, loop, scope or instruction.
constexpr uint32_t kNone = ~0U;

/// Instructions are known by their indexes in the body. Blocks are in an order in which only loops go backward, and
/// those that cannot be reached are left out.
class CountedFlow {
 public:
  struct Edge {
    uint32_t to;
    uint64_t count;
  };
  struct Block {
    uint32_t begin = 0;
    uint32_t end = 0;
    std::vector<Edge> edges = {};  ///< To each label of its last instruction, and then onward.
    uint32_t loop = kNone;         ///< The innermost.
  };
  struct Loop {
    uint32_t header = 0;  ///< Its first block.
    uint32_t last = 0;
    uint32_t parent = kNone;
    uint32_t latch = 0;       ///< The last block that goes back to the header.
    uint32_t test = kNone;    ///< The conditional branch at its bottom.
    uint64_t back_count = 0;  ///< How often threads went back to the header.

    bool has(uint32_t block) const { return header <= block && block <= last; }
  };

  /// The counters are those of machine/counters.h. There are none for a function that never ran.
  CountedFlow(const ir::Function& function, std::span<const uint64_t> counters);

  const ir::Function& function() const { return function_; }
  const ir::Instruction& at(uint32_t instruction) const { return function_.body[instruction]; }
  const std::vector<Block>& blocks() const { return blocks_; }
  const std::vector<Loop>& loops() const { return loops_; }
  uint32_t block_of(uint32_t instruction) const { return block_of_[instruction]; }
  uint32_t loop_of(uint32_t instruction) const { return blocks_[block_of_[instruction]].loop; }
  bool is_before(uint32_t a, uint32_t b) const { return std::pair(block_of_[a], a) < std::pair(block_of_[b], b); }

  uint64_t arrivals(uint32_t instruction) const;
  /// The threads that passed its guard, or that chose the first value of a `selp`.
  uint64_t passes(uint32_t instruction) const;
  uint64_t fails(uint32_t instruction) const { return arrivals(instruction) - passes(instruction); }
  uint64_t iterations(const Loop& loop) const { return arrivals(blocks_[loop.header].begin); }
  uint64_t entries(const Loop& loop) const { return iterations(loop) - std::min(iterations(loop), loop.back_count); }
  uint64_t calls() const { return loop_of(0) != kNone ? entries(loops_.front()) : arrivals(0); }
  /// How many threads a `brx.idx` sent to each place, in the order of the body.
  std::vector<uint64_t> target_counts(uint32_t instruction) const;

  /// The last instruction of the same block that writes the register before this one, or kNone.
  uint32_t writer_before(uint32_t instruction, const ir::Register* reg) const;

 private:
  uint64_t counter(size_t index) const { return counters_.empty() ? 0 : counters_[index]; }
  void find_loops();
  uint32_t test_of(const Loop& loop) const;

  const ir::Function& function_;
  std::span<const uint64_t> counters_;
  std::vector<Block> blocks_;
  std::vector<uint32_t> block_of_;
  std::vector<Loop> loops_;  ///< By header.
};

inline bool is_conditional_branch(const ir::Instruction& instruction) {
  return instruction.guard && instruction.is(Opcode::kBra);
}

/// Whether an optimizer must leave it under the conditions that the source gives it. Others may be moved out of a loop
/// or an `if`, or down to where their results are used.
inline bool is_pinned(const ir::Instruction& instruction) {
  if (instruction.is(Opcode::kBra)) return instruction.guard.has_value();
  return !instruction.effects().is_pure(Effect::kCarryIn, Effect::kCarryOut) &&
         instruction.mnemonic->space() != isa::Space::kParam;
}

/// Whether it stands for something that the source says, as arithmetic on indexes and addresses often does not.
inline bool is_source_work(const ir::Instruction& instruction) {
  const Family family = instruction.mnemonic->family();
  return is_pinned(instruction) || family == Family::kFloat || family == Family::kApproximate;
}

}  // namespace ptxrun::coverage
