#pragma once

#include "interp/ops/emitter.h"

namespace ptxrun::ops {

/// The parameters of a branch. Its targets are labels until the function has been laid out, and then op indexes.
struct BranchTargets {
  std::vector<uint32_t>* targets;
};

/// To the first of the op's BranchTargets.
void branch(const Op& op, const Step& step);
void exit_threads(const Op& op, const Step& step);

/// For fences, whose one effect here is to tell the scheduler that the loop around them may be a wait.
void lower_wait_hint(Emitter& emitter);

}  // namespace ptxrun::ops
