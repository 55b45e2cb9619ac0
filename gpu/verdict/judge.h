// Gives a launch its verdict; see docs/guides/verdicts.md. A wrong result is blamed on the driver only if undefined
// values, another schedule and contraction all fail to explain it.
#pragma once

#include "gpu/comparison.h"
#include "gpu/gpu.h"
#include "gpu/verdict/first_difference.h"
#include "gpu/verdict/verdict.h"
#include "interp/interpreter.h"

namespace ptxrun {

struct JudgeOptions {
  std::vector<unsigned> levels = {0, kHighestLevel};  ///< There must be at least one.
  std::string ptxas = {};
  /// Whatever this says, level 0 is compared with no contraction, and the compiler is the one that is faced.
  InterpreterOptions interpreter = {};
  bool search_levels = true;  ///< After a failure other than a hang, try the other levels too.
  bool watch = true;          ///< After a wrong result, find the first instruction that differs.
};

/// A verdict, with its evidence.
struct Judgement {
  Verdict verdict = Verdict::kAgreement;
  std::string reason = {};                  ///< Why it is allowed, undefined or not implemented; or where it crashed.
  std::map<unsigned, Verdict> levels = {};  ///< The verdict at each level that was tried.

  // The rest describes one run: that of the highest requested level that has the verdict.
  unsigned level = 0;
  Outcome expected = {};  ///< Its departures are only those that show in the GPU's results.
  Outcome actual = {};
  Comparison comparison = {};  ///< It points into the launch.
  std::optional<FirstDifference> first_difference = {};
  std::optional<isa::CompilerRelease> compiler = {};  ///< The release that was modeled.

  /// The levels that have the verdict, in order. An agreement has none.
  std::vector<unsigned> failing_levels() const;
  /// The verdict with its levels and reason, such as "miscompile from level 2".
  std::string summary() const;
};

/// Runs launches on the interpreter and on a GPU, and judges them.
class Judge {
 public:
  Judge(Gpu& gpu, JudgeOptions options = {}) : gpu_(gpu), options_(std::move(options)) {}

  /// The launch must have passed `verify`. Throws CannotRunHere if there is no GPU.
  Judgement judge(const Launch& launch) const;

 private:
  Gpu& gpu_;
  JudgeOptions options_;
};

/// Judges a stored outcome, with no GPU. A recorded fault agrees with any fault. `program` is `compile(launch.files)`.
Judgement judge_recording(const Launch& launch, std::shared_ptr<const ir::Program> program,
                          const InterpreterOptions& options, Outcome recorded);

}  // namespace ptxrun
