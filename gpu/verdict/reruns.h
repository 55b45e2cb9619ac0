#pragma once

#include <array>
#include <span>

#include "gpu/verdict/dependence.h"

namespace ptxrun {

/// Multiplies the step limit, if there is one, by `factor`.
InterpreterOptions with_more_steps(InterpreterOptions options, uint64_t factor);

/// A launch's outcomes with other choices of what PTX leaves open. Each is run when it is first asked for.
class Reruns {
 public:
  struct Choice {
    Dependence::Kind tests;  ///< Decides what the seed varies.
    uint64_t seed;
    bool is_async_late = false;
  };
  static const std::array<Choice, 7> kChoices;

  /// `program` is `compile(launch.files)`. The launch must outlive this.
  Reruns(const Launch& launch, std::shared_ptr<const ir::Program> program, InterpreterOptions options)
      : launch_(launch), program_(std::move(program)), options_(std::move(options)) {}

  /// The outcomes of the first `count` choices.
  std::span<const Outcome> first(size_t count);
  /// The outcomes of all choices but the other schedules, which are far slower.
  std::span<const Outcome> quick();
  std::span<const Outcome> all() { return first(kChoices.size()); }

 private:
  const Launch& launch_;
  std::shared_ptr<const ir::Program> program_;
  InterpreterOptions options_;
  std::vector<Outcome> outcomes_;
};

}  // namespace ptxrun
