#pragma once

#include "interp/sanitize/races/race_report.h"

namespace ptxrun::sanitize {

/// Where a tile has fewer elements than a block has threads, Triton lets several threads load each element, and guards
/// the store so that one does it. The others' loads race with nothing. So if a load's value reaches only guarded
/// stores, its race is judged when its block has ended, by the threads that passed those guards.
class UnusedLoads final : public machine::Observer {
 public:
  UnusedLoads(HappensBefore& order, Reports& reports) : order_(order), reports_(reports) {}

  void report_if_used(const Race& race);

  void on_launch(Grid& grid) override;
  machine::Interest interest_in(const Site& site) override;
  void on_access(const Site& site, const Step& step, const WarpAccess& access) override;
  void on_block_end(Block& block) override;

 private:
  class Sinks;
  /// For each guarded store, and within it for each warp, the lanes that have run it.
  using Storers = std::vector<Lanes>;
  struct Running {
    Storers storers;
    /// By the sites of the load and the write, and the load's warp and lanes.
    std::map<std::array<uint32_t, 4>, Race> races;
  };

  void judge(Race race, const Storers& storers);

  HappensBefore& order_;
  Reports& reports_;
  Sinks* sinks_ = nullptr;
  uint32_t warps_ = 0;
  std::map<Agent, Running> running_;
  /// By agent. A block that is like the one before it shares that one's.
  std::vector<std::shared_ptr<const Storers>> ended_;
  std::shared_ptr<const Storers> last_ended_;
};

}  // namespace ptxrun::sanitize
