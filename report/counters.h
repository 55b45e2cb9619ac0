// The counters as the page has them.
#pragma once

#include "interp/observe/statistics.h"
#include "report/page_data.h"

namespace ptxrun::report {

struct PageCounter {
  std::string_view name;
  uint64_t observe::Counts::* member;
  uint64_t observe::Counts::* less = nullptr;

  uint64_t of(const observe::Counts& counts) const { return counts.*member - (less != nullptr ? counts.*less : 0); }
};

/// Those by which lines are shaded and ranked. report/web/measures.js describes them.
inline constexpr std::array<PageCounter, 4> kMeasures = {{
    {"warp_instructions", &observe::Counts::warp_instructions},
    {"divergent_branches", &observe::Counts::divergent_branches},
    {"excess_sectors", &observe::Counts::sectors, &observe::Counts::ideal_sectors},
    {"bank_conflicts", &observe::Counts::bank_conflicts},
}};

/// The measures, and those of the statistics.
inline std::vector<PageCounter> page_counters() {
  std::vector<PageCounter> all(kMeasures.begin(), kMeasures.end());
  for (const observe::NamedCount& count : observe::kCounts) {
    if (std::ranges::count(kMeasures, count.name, &PageCounter::name) == 0) all.push_back({count.name, count.member});
  }
  return all;
}

inline Json counters_of(const observe::Counts& counts) {
  Json json;
  for (const PageCounter& counter : page_counters()) json[std::string(counter.name)] = counter.of(counts);
  return json;
}

}  // namespace ptxrun::report
