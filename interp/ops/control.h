#pragma once

#include "interp/ops/emitter.h"

namespace ptxrun::ops {

// The parameters of the ops that pass control. A target is a label until the function is laid out, then an op's index.
struct Jump {
  uint32_t target;
  std::string text() const { return std::to_string(target); }
};
struct JumpTable {
  const std::vector<uint32_t>* targets;  ///< In Code::jump_tables.
};
struct Exit {};

void jump(const Op& op, const Step& step, Jump to);
void exit_threads(const Op& op, const Step& step, Exit exit);

/// For fences, whose one effect here is to tell the scheduler that the loop around them may be a wait.
void lower_wait_hint(Emitter& emitter);

}  // namespace ptxrun::ops
