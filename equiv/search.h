// Looks for a counterexample on all cores. What it finds does not depend on their number, unless time runs out.
#pragma once

#include "equiv/judge.h"

namespace ptxrun::equiv {

struct SearchOptions {
  Tolerance tolerance = {};
  bool varies = true;  ///< See Judge.
  std::optional<uint64_t> samples = {};
  bool is_exhaustive = false;  ///< Try every input, however many there are.
  uint64_t seed = 0;
  std::optional<Seconds> time = {};
  uint32_t cores = 0;  ///< Zero for all.
  /// Is told a few times a second how many trials have run, and how many are planned.
  std::function<void(uint64_t, uint64_t)> on_progress = {};
};

struct SearchResult {
  enum class Stop : uint8_t { kNone, kOutOfTime, kTooManyFailures };

  std::optional<Counterexample> counterexample;  ///< It has been shrunk.
  bool differs_on_given = false;
  Tally tally;
  Stop stop = Stop::kNone;
  bool was_enumerating = false;  ///< It went through the inputs in order, and not by samples.

  bool is_exhaustive() const { return was_enumerating && stop == Stop::kNone && !counterexample; }
};

/// Throws BadInput and CannotRunHere.
SearchResult search(const Pair& pair, const SearchOptions& options);

}  // namespace ptxrun::equiv
