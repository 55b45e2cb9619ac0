#pragma once

#include "fuzz/journal.h"
#include "fuzz/known_bugs.h"

namespace ptxrun::fuzz {

/// Findings of one known bug, or else with one signature. They have one standing, and each original has its own.
struct Group {
  std::string name;
  bool is_known = false;
  std::vector<Finding> findings;  ///< The most reduced first.

  Standing standing() const { return findings.front().standing; }
  /// Whether it fails the campaign.
  bool is_new() const { return !is_known && standing() <= Standing::kRegression; }
};

/// New groups come first and known ones last, and larger before smaller. The order in which the batches ended makes no
/// difference.
std::vector<Group> groups_in(const Journal& journal, const KnownBugs& known);

}  // namespace ptxrun::fuzz
