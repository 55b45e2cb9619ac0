#pragma once

#include <fmt/format.h>

#include <set>

#include "interp/sanitize/actor.h"

namespace ptxrun::sanitize {

inline std::string mnemonic_at(const Site& site) { return site.instruction->mnemonic->text(); }

/// Where the divergence checks report. A fault in a cluster that already has a report needs no other explanation.
struct DivergenceReports {
  Reports& all;
  std::set<const machine::Cluster*> clusters = {};  ///< Those that have a report.

  void add(const Block& block, const Actor& one, const std::string& role, const Actor& other,
           const std::string& other_role, const std::string& message) {
    clusters.insert(&block.cluster);
    all.add(Kind::kDivergentBarrier, *one.site, other.site, [&] {
      return Report{.message = message,
                    .sides = {one.side(block.config.threads, role), other.side(block.config.threads, other_role)}};
    });
  }
};

}  // namespace ptxrun::sanitize
