// A register is uniform only if it holds one value for all of a block's threads, at whatever position: it is written in
// one place, before any use, by a pure function of constants, kernel parameters, the block's indexes and sizes, and
// other uniform registers. So any group that comes to that instruction can run it once for all.
//
// A register is invariant if, in the same way, a thread has one value in it whatever its block: it follows from the
// thread's index, and not from the block's. So a Block runs that instruction once for all the blocks that it is reused
// for.
#pragma once

#include <vector>

#include "interp/ir/liveness.h"

namespace ptxrun::ops {

/// A function's uniform and invariant registers, and the instructions that write them.
struct Uniformity {
  /// Takes nothing to be uniform.
  explicit Uniformity(const ir::Function& function)
      : registers(function.registers.size()),
        instructions(function.body.size()),
        invariant_registers(registers),
        invariant_instructions(instructions) {}
  Uniformity(const ir::Function& function, const ir::ControlFlow& flow, const ir::Liveness& liveness);

  std::vector<bool> registers;
  std::vector<bool> instructions;
  std::vector<bool> invariant_registers;
  std::vector<bool> invariant_instructions;

 private:
  void find_invariants(const ir::Function& function, const ir::ControlFlow& flow, const std::vector<uint32_t>& writes);
};

}  // namespace ptxrun::ops
