#pragma once

#include "crosscheck/footprint.h"
#include "gpu/verdict/judge.h"

namespace ptxrun::crosscheck {

/// One run of a launch on the interpreter, whole or of a sample, set against a GPU's outcome for the whole launch.
class Trial {
 public:
  /// Runs it. `program` is `compile(launch.files)`, and `options` have the buffers' addresses. The launch must outlive
  /// this, and the judgements that it gives.
  Trial(const Launch& launch, std::shared_ptr<const ir::Program> program, InterpreterOptions options, Outcome actual);

  const Outcome& expected() const { return expected_; }
  const Outcome& actual() const { return actual_; }
  /// False for a sample whose results all depend on other blocks too.
  bool proves_anything() const {
    return options_.sample.empty() || !expected_.finished() || footprint_.has_own_results();
  }

  /// Whether the kernel has atomics, so that its results may well vary.
  bool threads_communicate() const;

  /// The judgement as far as that one run goes: any other difference is a miscompile.
  Judgement first_judgement() const;
  /// Runs the launch many times more, to see whether PTX allows the difference.
  Judgement full_judgement() const;
  /// Whether the results differ by no more than other roundings of the products could explain.
  bool differs_by_rounding() const;

 private:
  void excuse_tensor_maps();
  /// For a difference that other runs of the interpreter show too.
  void blame_kernel_or_allow(Judgement& judgement) const;
  bool varies_only_in_sums() const;

  const Launch& launch_;
  std::shared_ptr<const ir::Program> program_;
  InterpreterOptions options_;
  Footprint footprint_;
  Outcome expected_;
  Outcome actual_;  ///< With the expected bytes wherever that run cannot vouch for them.
  bool has_other_sums_ = false;
};

}  // namespace ptxrun::crosscheck
