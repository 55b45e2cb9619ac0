// A register is uniform only if it holds one value for all of a block's threads, at whatever position: it is written in
// one place, before any use, by a pure function of constants, kernel parameters, the block's indexes and sizes, and
// other uniform registers. So any group that comes to that instruction can run it once for all.
#pragma once

#include <vector>

#include "interp/ir/liveness.h"

namespace ptxrun::ops {

/// A function's uniform registers, and the instructions that write them.
struct Uniformity {
  /// Takes nothing to be uniform.
  explicit Uniformity(const ir::Function& function)
      : registers(function.registers.size()), instructions(function.body.size()) {}
  Uniformity(const ir::Function& function, const ir::ControlFlow& flow, const ir::Liveness& liveness);

  std::vector<bool> registers;
  std::vector<bool> instructions;
};

}  // namespace ptxrun::ops
