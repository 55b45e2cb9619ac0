#pragma once

#include <map>
#include <span>

#include "interp/ir/control_flow.h"

namespace ptxrun::sanitize {

using Instructions = std::vector<const ir::Instruction*>;

/// What the branches of one function decide. A guarded `ret` or `exit` counts as a branch.
class Branches {
 public:
  struct Loop {
    uint32_t first;  ///< Ranks of basic blocks.
    uint32_t last;
    Instructions instructions = {};
  };

  explicit Branches(const ir::Function& function);

  /// The instructions that lie between the branch and the place where its ways meet again.
  const Instructions& region_of(const ir::Instruction& branch);
  /// The outermost loop that the branch can leave; null if there is none.
  const Loop* loop_left_by(const ir::Instruction& branch) const;
  /// Whether the loop begins within a few basic blocks of the branch, as when a compiler has peeled its first test.
  bool leads_into(const ir::Instruction& branch, const Loop& loop) const;

 private:
  /// The rank of a basic block is its place in the reconvergent order. The function's end comes after them all.
  struct RankedBlock {
    std::span<const ir::Instruction> body;
    std::vector<uint32_t> successors;
  };

  uint32_t rank_of(const ir::Instruction& instruction) const;
  void find_loops();

  const ir::Function& function_;
  std::vector<RankedBlock> blocks_;
  std::vector<uint32_t> ranks_;  ///< By index in the function's body.
  std::vector<Loop> loops_;      ///< Outer ones first.
  std::map<const ir::Instruction*, Instructions> regions_;
};

}  // namespace ptxrun::sanitize
