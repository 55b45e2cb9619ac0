#pragma once

#include "fuzz/journal.h"
#include "fuzz/known_bugs.h"

namespace ptxrun::fuzz {

/// Findings of one known bug, or else with one signature.
struct Group {
  std::string name;
  bool is_known = false;
  std::vector<Finding> findings;  ///< The most reduced first.
};

/// New groups come first, and larger before smaller. The order in which the batches ended makes no difference.
std::vector<Group> groups_in(const Journal& journal, const KnownBugs& known);

}  // namespace ptxrun::fuzz
