#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "interp/ir/program.h"

namespace ptxrun::ir {

struct BasicBlock {
  uint32_t begin = 0;  ///< Indexes into the function's body.
  uint32_t end = 0;
  std::vector<uint32_t> successors;
  /// The block that control reaches by running off the end of this one.
  std::optional<uint32_t> fallthrough;
};

struct ControlFlow {
  /// In source order. The first is the entry; the last is empty, and stands for running off the end of the function.
  std::vector<BasicBlock> blocks;
  std::vector<uint32_t> block_of_label;
};

ControlFlow build_control_flow(const Function& function);

/// The reachable blocks, ordered so that only a loop's back edges go backward and each loop lies in one piece before
/// its exits. Threads then reconverge if those furthest behind always run first.
std::vector<uint32_t> reconvergent_order(const ControlFlow& flow);

}  // namespace ptxrun::ir
