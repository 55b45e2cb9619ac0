#pragma once

#include <vector>

#include "interp/ir/liveness.h"

namespace ptxrun::ops {

/// The registers that hold one value for all of a block's threads, wherever they stand: those that are written in one
/// place, before any use, from nothing but constants, kernel parameters, the block's own numbers and each other.
struct Uniformity {
  /// With nothing uniform.
  explicit Uniformity(const ir::Function& function)
      : registers(function.registers.size()), instructions(function.body.size()) {}
  Uniformity(const ir::Function& function, const ir::ControlFlow& flow, const ir::Liveness& liveness);

  std::vector<bool> registers;
  std::vector<bool> instructions;  ///< Those that write them.
};

}  // namespace ptxrun::ops
