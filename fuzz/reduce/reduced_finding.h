// Reduces a launch that a GPU gets wrong, keeping the judgement.
#pragma once

#include "fuzz/reduce/reducer.h"
#include "gpu/verdict/compile_only.h"

namespace ptxrun::reduce {

/// The judgement points into the launch, so a finding may be moved but not copied.
struct ReducedFinding {
  Reduction reduction;
  Judgement judgement;

  ReducedFinding(Reduction made, Judgement judged) : reduction(std::move(made)), judgement(std::move(judged)) {}
  ReducedFinding(ReducedFinding&&) = default;
  ReducedFinding& operator=(ReducedFinding&&) = default;

  const Launch& launch() const { return reduction.launch; }
};

/// Whether the driver is to blame, and not the kernel.
bool is_reducible(const Judgement& judgement);

/// `original` is what `judge` and `judging` gave for the launch. The result has the same verdict and crash site, unless
/// the failure does not repeat. Its files are named as write_report() names them.
ReducedFinding reduce_finding(const JudgeFunction& judge, Launch launch, const Judgement& original,
                              const JudgeOptions& judging, const Options& options = {});

}  // namespace ptxrun::reduce
