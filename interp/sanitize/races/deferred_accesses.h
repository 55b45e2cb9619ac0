#pragma once

#include <variant>

#include "interp/observe/area.h"
#include "interp/sanitize/races/barrier_interval.h"
#include "interp/sanitize/races/deferred_reads.h"

namespace ptxrun::sanitize {

struct AreaHistory;

/// Keeps back the accesses to one area that cannot have raced so far, since most never need their shadow cells.
class DeferredAccesses {
 public:
  explicit DeferredAccesses(const observe::Area& area);

  /// For a weak access that has a shape. False if it has to be checked now.
  bool take(const HappensBefore& order, Time barrier_time, const ShadowCell& cell, const WarpAccess& access,
            size_t begin);
  /// Comes before each access that is checked, and gives their cells to those that it could race with.
  void catch_up(AreaHistory& history, Time barrier_time, bool writes) {
    if (!std::holds_alternative<std::monostate>(kept_)) move_to(history, barrier_time, writes);
  }

 private:
  void move_to(AreaHistory& history, Time barrier_time, bool writes);

  std::variant<std::monostate, DeferredReads, BarrierInterval> kept_;
};

}  // namespace ptxrun::sanitize
