// Who is right about a launch: docs/guides/verdicts.md.
#pragma once

#include "gpu/comparison.h"
#include "gpu/gpu.h"
#include "gpu/verdict/first_difference.h"
#include "gpu/verdict/verdict.h"
#include "interp/compile.h"
#include "interp/interpreter.h"

namespace ptxrun {

struct JudgeOptions {
  std::vector<unsigned> levels = {0, 4};  ///< At least one.
  std::string ptxas = {};
  InterpreterOptions interpreter = {};  ///< Level 0 is compared with no contraction, whatever this says.
  bool search_levels = true;            ///< After a failure other than a hang, try the other levels too.
  bool watch = true;                    ///< After a wrong result, find the first instruction that differs.
};

struct Judgement {
  Verdict verdict = Verdict::kAgreement;
  std::string reason = {};                  ///< Why it is allowed, undefined or not implemented; or where it crashed.
  std::map<unsigned, Verdict> levels = {};  ///< Each that was tried.

  // At the highest of the options' levels that has the verdict.
  unsigned level = 0;
  Outcome expected = {};
  Outcome actual = {};
  Comparison comparison = {};  ///< It points into the launch.
  std::optional<FirstDifference> first_difference = {};

  /// Those that have the verdict, in order; none for an agreement.
  std::vector<unsigned> failing_levels() const;
  /// One line: "miscompile from level 2".
  std::string summary() const;
};

class Judge {
 public:
  Judge(Gpu& gpu, JudgeOptions options = {}) : gpu_(gpu), options_(std::move(options)) {}

  /// The launch must have passed `verify`. Throws CannotRunHere if there is no GPU.
  Judgement judge(const Launch& launch) const;
  /// `program` is `compile(launch.files)`.
  Judgement judge(const Launch& launch, std::shared_ptr<const ir::Program> program) const;

 private:
  Gpu& gpu_;
  JudgeOptions options_;
};

}  // namespace ptxrun
