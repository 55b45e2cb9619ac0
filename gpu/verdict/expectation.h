#pragma once

#include "gpu/comparison.h"
#include "gpu/verdict/dependence.h"
#include "gpu/verdict/verdict.h"
#include "interp/compile.h"

namespace ptxrun {

/// What the interpreter makes of a launch, and how far another device may depart from that. It runs the launch again
/// only when there is a difference to explain.
class Expectation {
 public:
  struct Excuse {
    Verdict verdict = Verdict::kAgreement;  ///< Agreement if nothing needed excusing.
    std::string reason = {};
  };

  /// `program` is `compile(launch.files)`. The launch must outlive this.
  Expectation(const Launch& launch, std::shared_ptr<const ir::Program> program, InterpreterOptions options);

  const Launch& launch() const { return launch_; }
  const ir::Program& program() const { return *program_; }
  const InterpreterOptions& options() const { return options_; }
  const Outcome& outcome() const { return outcome_; }
  Reruns& reruns() { return reruns_; }

  /// Takes out of `actual` the globals that differ because they hold addresses, times or the like, and compares.
  Comparison compare_steady(Outcome& actual);
  /// Puts the expected values into a finished outcome wherever the kernel leaves them open.
  Excuse excuse_differences(Outcome& actual);
  /// Why the kernel may fault or hang, though it did not here.
  Excuse excuse_failure();
  /// Whether it finished with a difference that nothing excuses.
  bool is_contradicted_by(Outcome actual);

 private:
  const Dependence& dependence();
  Excuse excuse_from_dependence();

  const Launch& launch_;
  std::shared_ptr<const ir::Program> program_;
  InterpreterOptions options_;
  Outcome outcome_;
  Reruns reruns_;
  std::optional<Dependence> dependence_;
};

}  // namespace ptxrun
