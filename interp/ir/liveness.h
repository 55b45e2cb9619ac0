#pragma once

#include <vector>

#include "interp/ir/control_flow.h"

namespace ptxrun::ir {

/// Which of a function's own registers hold values that may yet be read.
struct Liveness {
  /// For each block, the registers live on entry and on exit, by index and in order.
  std::vector<std::vector<uint32_t>> live_in;
  std::vector<std::vector<uint32_t>> live_out;
  /// For each register, whether anything reads it at all.
  std::vector<bool> is_read;
};

Liveness analyze_liveness(const Function& function, const ControlFlow& flow);

}  // namespace ptxrun::ir
