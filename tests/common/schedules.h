#pragma once

#include <vector>

#include "interp/ops/options.h"

namespace ptxrun::testing {

/// Every host level, with asynchronous work landing late at the first. A correct kernel gives the same bits in each.
inline std::vector<ops::Options> every_way_to_run() {
  std::vector<ops::Options> ways;
  for (int level = 0; level <= static_cast<int>(ops::best_host_level()); ++level)
    ways.push_back({.host_level = static_cast<ops::HostLevel>(level)});
  ways.front().async = ops::AsyncSchedule::kLate;
  return ways;
}

}  // namespace ptxrun::testing
