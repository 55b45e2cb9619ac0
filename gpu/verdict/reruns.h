#pragma once

#include <array>
#include <span>

#include "interp/compile.h"
#include "interp/interpreter.h"

namespace ptxrun {

/// With any limit on steps multiplied by `factor`.
InterpreterOptions with_more_steps(InterpreterOptions options, uint64_t factor);

/// A launch's outcomes with other choices of what PTX leaves open. Each is run when it is first asked for.
class Reruns {
 public:
  enum class Varied : uint8_t { kValues, kNans, kSchedule };
  struct Choice {
    Varied varied;
    uint64_t seed;
    bool lands_late = false;
  };
  static const std::array<Choice, 7> kChoices;

  /// `program` is `compile(launch.files)`. The launch must outlive this.
  Reruns(const Launch& launch, std::shared_ptr<const ir::Program> program, InterpreterOptions options)
      : launch_(launch), program_(std::move(program)), options_(std::move(options)) {}

  /// For the first `count` choices.
  std::span<const Outcome> first(size_t count);
  /// Leaves out other schedules, which are far slower.
  std::span<const Outcome> quick();
  std::span<const Outcome> all() { return first(kChoices.size()); }

 private:
  const Launch& launch_;
  std::shared_ptr<const ir::Program> program_;
  InterpreterOptions options_;
  std::vector<Outcome> outcomes_;
};

}  // namespace ptxrun
