#pragma once

#include <map>
#include <optional>
#include <vector>

#include "interp/ir/control_flow.h"

namespace ptxrun::ir {

/// The part of a loop that decides which effects it has and whether it ends. A count of iterations is outside the
/// slice, and so is a clock that only sets how long to sleep.
struct LoopSlice {
  std::vector<bool> instructions;  ///< By index in the function's body.
  std::vector<bool> registers;     ///< By index in the function.
  /// For each instruction, the first from there on that is in the slice or outside the loop, whichever way is taken.
  std::vector<uint32_t> next;
};

/// Slices one function's loops as they are asked for.
class LoopSlicer {
 public:
  explicit LoopSlicer(const Function& function) : function_(function), flow_(build_control_flow(function)) {}

  /// The slice of the outermost loop around the instruction; null if there is none.
  const LoopSlice* loop_around(const Instruction& instruction);
  /// The slice to use when the loop is in a caller.
  const LoopSlice& whole_function();

 private:
  const Function& function_;
  ControlFlow flow_;
  std::map<uint32_t, std::optional<LoopSlice>> by_block_;
  std::optional<LoopSlice> whole_;
};

}  // namespace ptxrun::ir
