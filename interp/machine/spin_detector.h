// A launch is called stuck only if each resident cluster has come back to a state that it was in, with memory
// unchanged. A state is known by its hash, or digest. Of a loop that polls, only the slice counts: the values that
// decide its effects and its exit. So counting iterations or backing off is no progress.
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

/// Detects a Grid that is stuck in spin loops, which only a write from outside it could end.
///
/// It is idle until no block has finished for a while. Then it samples: it takes a digest of each cluster after each
/// round. A round with no new digest is quiet, and starts a confirmation, in which it watches memory too.
///
/// The schedule itself may be at fault, as when it always defers a thread while that holds a lock. So if threads might
/// affect each other, they are preempted at random for a while, and must then be stuck in the same state again.
class SpinDetector {
 public:
  static constexpr uint64_t kWatchedGranule = 128;

  explicit SpinDetector(Grid& grid) : grid_(grid) {}
  ~SpinDetector() { begin(Stage::kIdle); }
  SpinDetector(const SpinDetector&) = delete;
  SpinDetector& operator=(const SpinDetector&) = delete;

  /// Starts over, because a cluster has started or finished, or memory was written from outside.
  void restart();
  /// Call it after each round in which neither happened.
  bool is_stuck();

  // These two are for a launch that is stuck.
  bool reads_global_memory() const { return !watched_.empty(); }
  bool has_memory_changed() const;

  // The ops call these three while the grid's `spin_detector` is set.
  /// Before an access to global memory, with the granules that it lies in.
  void watch(const Region& region);
  void note_clock_read(Position position);
  /// For an effect that no digest shows, such as printing.
  void note_progress() { has_progressed_ = true; }

 private:
  using WallClock = std::chrono::steady_clock;
  enum class Stage : uint8_t { kIdle, kSampling, kConfirming };
  /// For one digest of a cluster: the latest confirmation that saw it, and the sleepers when it first did.
  struct SeenState {
    uint64_t confirmation;
    uint64_t last_wake;  ///< When the last of the threads that were asleep then wakes; 0 if none was.
    uint32_t since_wake = 0;
  };

  /// How many new states a cluster has shown since the sampling began.
  struct NewStates {
    uint32_t in_a_row = 0;
    uint32_t in_all = 0;
  };

  bool is_due();
  void back_off();
  void begin(Stage stage);
  bool sample();
  void count_state(const Cluster& cluster, bool is_new);
  bool is_confirmed() const;
  bool has_mbarrier_waiters() const;
  bool may_depend_on_schedule() const;
  bool was_stuck_here_before();

  uint64_t digest_of(Cluster& cluster);
  uint64_t digest_of(const Group& group, bool polls);
  const ir::LoopSlice* slice_at(Position position, bool is_called_from_loop);
  /// Calls `visit(position, slice)` from the kernel inward. The slice is null outside any loop.
  template <class Visit>
  void for_each_call(Position position, const Visit& visit);

  Grid& grid_;
  Stage stage_ = Stage::kIdle;
  std::optional<WallClock::time_point> due_;
  uint64_t mbarrier_rounds_ = 0;
  WallClock::time_point sampling_since_;
  WallClock::duration digest_time_{};
  std::unordered_map<const Cluster*, NewStates> new_states_;
  bool has_busy_cluster_ = false;
  std::unordered_map<uint64_t, SeenState> seen_states_;

  uint64_t confirmation_ = 0;
  WallClock::time_point confirming_since_;
  uint32_t quiet_rounds_ = 0;
  bool has_progressed_ = false;
  bool saw_mbarrier_waiters_ = false;
  std::unordered_set<const Cluster*> returned_;
  std::map<std::pair<uint64_t, uint64_t>, uint64_t> watched_;  ///< The digest of each range, by its address and size.

  bool has_memory_toggled_ = false;  ///< Watched memory has changed, and may have changed back.

  std::unordered_set<uint64_t> stuck_states_;
  std::map<const ir::Function*, ir::LoopSlicer> slicers_;
};

}  // namespace ptxrun::machine
