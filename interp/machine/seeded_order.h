// Threads have an order of precedence, and the first that is ready runs alone. Every choice follows from the seed.
// Seeds 1 and 2, 5 and 6, ... never change that order, so a thread gets as far ahead as it can. Others rotate it.
#pragma once

#include <vector>

#include "interp/machine/threads.h"
#include "interp/machine/variation.h"

namespace ptxrun::machine {

/// Tells a Block's Scheduler whose turn it is under `--schedule`, and for how long.
class SeededOrder {
 public:
  /// With `in_lockstep`, as before sm_70, the lanes of a warp take their turn together.
  SeededOrder(Variation schedule, bool in_lockstep);

  static bool interleaves(Variation schedule) { return schedule && schedule.pair() % 2 == 0; }

  uint32_t first_warp_of(const ThreadSet& ready) const;
  /// Those of a warp's `ready` lanes that run now.
  Lanes first_lanes_of(Lanes ready);
  const std::vector<uint32_t>& lane_order() const { return lanes_; }

  /// The most ops that a turn may last.
  uint32_t time_slice();
  /// Returns whether other blocks should have a turn.
  bool end_turn();

 private:
  Variation schedule_;
  StableRandom random_;
  std::vector<uint32_t> warps_;
  std::vector<uint32_t> lanes_;
  uint32_t single_lane_turns_left_;
};

}  // namespace ptxrun::machine
