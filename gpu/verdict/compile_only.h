// Verdicts on a ptxas that need no GPU.
#pragma once

#include "gpu/ptxas.h"
#include "gpu/verdict/judge.h"

namespace ptxrun {

/// Judge::judge() or judge_compilation(), for code that works with either.
using JudgeFunction = std::function<Judgement(const Launch&, const JudgeOptions&)>;

/// A compiler refuses to optimize such a launch.
bool is_debug_build(const Launch& launch);

/// Compiles the launch with `options.ptxas` for this `sm`, at the levels that Judge would, and runs nothing. The
/// verdict is a rejection, a compiler crash or a compiler hang; or else an agreement, which says only that it compiles.
Judgement judge_compilation(const Launch& launch, const JudgeOptions& options, unsigned sm, Seconds deadline);

}  // namespace ptxrun
