#pragma once

#include "interp/sanitize/races/race_report.h"

namespace ptxrun::sanitize {

/// A decoupled look-back has no fences, yet Thrust compacts in place with it. A block loads its tile, passes a barrier,
/// and sets its flag, and a block that has polled since then overwrites the tile. Clocks for this would slow down every
/// scan, so it goes by the order of this run.
class LookBack final : public machine::Observer {
 public:
  explicit LookBack(HappensBefore& order) : order_(order) {}

  bool explains(const Race& race, Time earlier_time) const;

  void on_launch(Grid& /*grid*/) override { blocks_ = {}; }
  machine::Interest interest_in(const Site& site) override;
  void on_access(const Site& site, const Step& step, const WarpAccess& access) override;

 private:
  /// The steps are the grid's, and zero for never.
  struct Progress {
    Time barrier_time = 0;     ///< Of the last barrier that a strong store has followed.
    uint64_t signal_step = 0;  ///< Of the first such store after it.
    uint64_t poll_step = 0;
  };

  HappensBefore& order_;
  std::vector<Progress> blocks_;  ///< By agent.
};

}  // namespace ptxrun::sanitize
