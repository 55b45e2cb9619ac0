#pragma once

#include "interp/suppressions.h"

namespace ptxrun::sanitize {

/// What a sanitized run comes to.
struct Summary {
  /// One finding for all the kernels in which it was met.
  struct Bug : Finding {
    std::vector<std::string> kernels = {};  ///< Their symbols.
  };

  /// `entries` are a FindingLog's.
  Summary(std::span<const Finding> entries, const Suppressions& suppressions);

  /// Empty if there is nothing to say. It lists at most `max_reports` findings, unless that is 0. After several
  /// `schedules`, it gives their seeds.
  std::string text(uint64_t max_reports, uint64_t schedules = 1) const;

  std::vector<Bug> found;
  std::vector<Bug> suppressed;
  std::vector<Bug> unchecked;
  std::vector<Suppression> unused;
};

}  // namespace ptxrun::sanitize
