#pragma once

#include <chrono>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "interp/ir/loop_slice.h"
#include "interp/machine/call_tree.h"
#include "interp/machine/global_memory.h"

namespace ptxrun::machine {

class Cluster;
struct Grid;
struct Group;

/// Finds out that a launch only repeats itself, and will for as long as nothing outside it writes to memory.
///
/// When no block has finished for a while, it takes a digest of each resident cluster after each round. Once no digest
/// is new, it watches memory too. The launch is stuck if every cluster then comes back to a state that it has been in,
/// and memory is as it was. A loop that polls is judged by its slice, so counting turns or backing off is no progress.
class SpinDetector {
 public:
  explicit SpinDetector(Grid& grid) : grid_(grid) {}
  ~SpinDetector() { rest(); }
  SpinDetector(const SpinDetector&) = delete;
  SpinDetector& operator=(const SpinDetector&) = delete;

  /// The launch has got on: a cluster has started or finished, or memory was written from outside.
  void restart();
  /// For after each round in which neither happened.
  bool is_stuck();

  // These two are for a launch that is stuck.
  bool reads_global_memory() const { return !watched_.empty(); }
  bool has_memory_changed() const;

  // The ops call these three while the grid's `spin_detector` is set.
  /// Before an access to global memory.
  void watch(const Region& region);
  void note_clock_read(Position position);
  /// For an effect that no digest shows, such as printing.
  void note_progress() { has_progressed_ = true; }

 private:
  using WallClock = std::chrono::steady_clock;
  enum class Stage : uint8_t { kResting, kSampling, kConfirming };
  /// The confirmation in which a state was last met, and the device's time when that one first met it.
  struct Sighting {
    uint64_t confirmation;
    uint64_t time;
  };

  /// How many a cluster has shown since the sampling began.
  struct NewStates {
    uint32_t in_a_row = 0;
    uint32_t in_all = 0;
  };

  bool is_due();
  void rest();
  void begin(Stage stage);
  bool sample();
  void count_state(const Cluster& cluster, bool is_new);
  bool is_confirmed() const;
  bool has_mbarrier_waiters() const;

  uint64_t digest_of(Cluster& cluster);
  uint64_t digest_of(const Group& group, bool polls);
  const ir::LoopSlice* slice_at(Position position, bool is_called_from_loop);
  /// Calls `visit(position, slice)` from the kernel inward. The slice is null outside any loop.
  template <class Visit>
  void for_each_call(Position position, const Visit& visit);

  Grid& grid_;
  Stage stage_ = Stage::kResting;
  std::optional<WallClock::time_point> due_;
  uint64_t mbarrier_rounds_ = 0;
  WallClock::time_point sampling_since_;
  WallClock::duration digest_time_{};
  std::unordered_map<const Cluster*, NewStates> new_states_;
  bool is_one_busy_ = false;
  std::unordered_map<uint64_t, Sighting> sightings_;

  uint64_t confirmation_ = 0;
  WallClock::time_point confirming_since_;
  uint32_t quiet_rounds_ = 0;
  bool has_progressed_ = false;
  bool met_mbarrier_waiters_ = false;
  bool met_sleepers_ = false;
  std::unordered_set<const Cluster*> returned_;
  std::map<std::pair<uint64_t, uint64_t>, uint64_t> watched_;  ///< The digest of each range, by its address and size.

  std::map<const ir::Function*, ir::LoopSlicer> slicers_;
};

}  // namespace ptxrun::machine
