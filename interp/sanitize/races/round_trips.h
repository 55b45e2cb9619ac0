#pragma once

#include <atomic>

#include "interp/sanitize/races/conflicts.h"
#include "interp/sanitize/shadows.h"

namespace ptxrun::sanitize {

/// Order can leave a launch by one flag and come back by another, by way of the host or of another launch. Their clocks
/// are not known here. So once they have had a turn, a poll is taken to see all that this launch has released.
class RoundTrips {
 public:
  void on_launch() {
    *this = {};
    own_turn_ = ++turns;
  }
  void on_resume() {
    has_paused_ = true;
    has_met_others_ |= turns != own_turn_;
    own_turn_ = ++turns;
  }

  /// What a poll of this area acquires besides the releases at its own address; null if nothing.
  const ReleaseSequence* seen_by_poll(const observe::Area& area, const Shadows<AreaHistory>& histories) {
    if (area.owner != nullptr) return nullptr;
    if (has_paused_ && (has_met_others_ || !machine::is_device_address(area.region.base))) gather(histories);
    return released_.by_scope_instance.empty() ? nullptr : &released_;
  }

 private:
  void gather(const Shadows<AreaHistory>& histories) {
    has_paused_ = has_met_others_ = false;
    histories.for_each([&](const AreaHistory& history) {
      for (const auto& [offset, location] : history.released) {
        const auto found = location.by_scope_instance.find(ReleaseSequence::kWholeDevice);
        if (found != location.by_scope_instance.end()) released_.by_scope_instance[found->first].join(found->second);
      }
    });
  }

  /// How often any launch of this process has started or gone on.
  static inline std::atomic<uint64_t> turns = 0;

  uint64_t own_turn_ = 0;
  bool has_paused_ = false;
  bool has_met_others_ = false;
  ReleaseSequence released_;
};

}  // namespace ptxrun::sanitize
