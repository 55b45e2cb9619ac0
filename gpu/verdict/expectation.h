#pragma once

#include "gpu/comparison.h"
#include "gpu/verdict/reruns.h"
#include "gpu/verdict/verdict.h"

namespace ptxrun {

/// The interpreter's outcome for a launch, and the ways in which a correct GPU may differ from it. It runs the launch
/// again only when there is a difference to explain.
class Expectation {
 public:
  struct Explanation {
    Verdict verdict = Verdict::kAgreement;  ///< Agreement if nothing was explained.
    std::string reason = {};
  };

  /// `program` is `compile(launch.files)`. The launch must outlive this.
  Expectation(const Launch& launch, std::shared_ptr<const ir::Program> program, InterpreterOptions options);

  const Launch& launch() const { return launch_; }
  const ir::Program& program() const { return *program_; }
  const InterpreterOptions& options() const { return options_; }
  const Outcome& outcome() const { return outcome_; }
  Reruns& reruns() { return reruns_; }

  /// Removes from `actual` the globals that differ because they hold addresses, times or the like, and compares.
  Comparison compare_ignoring_varying_globals(Outcome& actual);
  /// Overwrites the results of a finished outcome with the expected ones wherever they vary among the reruns.
  Explanation mask_varying_results(Outcome& actual);
  /// Why a correct GPU may fault or hang, though the interpreter did not.
  Explanation explain_failure();
  /// Whether `actual` finished, and still differs once the varying results are masked.
  bool is_contradicted_by(Outcome actual);

 private:
  const Dependence& dependence();
  Explanation explain_dependence();

  const Launch& launch_;
  std::shared_ptr<const ir::Program> program_;
  InterpreterOptions options_;
  Outcome outcome_;
  Reruns reruns_;
  std::optional<Dependence> dependence_;
};

}  // namespace ptxrun
