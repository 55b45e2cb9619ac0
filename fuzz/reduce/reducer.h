// Shrinks a launch for as long as it still fails. docs/guides/reduce.md describes how.
#pragma once

#include <chrono>
#include <functional>
#include <limits>
#include <string>
#include <vector>

#include "interp/launch/launch.h"

namespace ptxrun::reduce {

using Predicate = std::function<bool(const Launch&)>;

struct Options {
  std::chrono::duration<double> time_limit = std::chrono::minutes(5);
  size_t max_tests = std::numeric_limits<size_t>::max();
  /// Is called with each smaller launch that still fails.
  std::function<void(const Launch&)> on_progress = {};
};

struct Reduction {
  /// The smallest that still fails; the original if no other does. Its parameters and buffers may be new ones.
  Launch launch;
  size_t tests = 0;      ///< Calls of the predicate.
  size_t discarded = 0;  ///< Candidates that were invalid, undefined or too slow.
  bool complete = true;  ///< False if a limit stopped it.
  double seconds = 0;
};

/// Assumes that `launch` fails. Every candidate is valid, and if `launch` finishes and is well defined, so is the
/// result. Throws InvalidPtx or BadInput for a bad `launch`, and whatever `still_fails` throws.
Reduction reduce(Launch launch, const Predicate& still_fails, const Options& options = {});

/// Lists the instructions beyond loading and storing, as in "@p add.rn.f32 r, r, #". Operands are `r` (register),
/// `v` (vector register), `p` (predicate), `#` (constant), `x` (variable), `f` (function) or a special register.
std::vector<std::string> essential_instructions(const Launch& launch);

}  // namespace ptxrun::reduce
