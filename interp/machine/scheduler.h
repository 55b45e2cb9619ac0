// Each live thread is in exactly one group: the running one, a ready one, a deferred one, or one that is blocked at a
// barrier or the like. Ready groups are sorted in program order, and merge when they come to the same position.
//
// A round lasts until no thread is ready. Every round ends, because each backward branch burns fuel, and a group that
// uses up the fuel is deferred to the next round. So the threads or blocks that it may be waiting for get to run.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "interp/machine/call_tree.h"
#include "interp/machine/seeded_order.h"

namespace ptxrun::machine {

/// The threads of a block, from any warps, that are at one position and so run each op together.
struct Group {
  Position position;
  ThreadSet threads;
};

/// The most nanoseconds that one `nanosleep` lasts.
constexpr uint64_t kLongestSleep = 1'000'000;

/// Threads that run again in the first round that begins at `until` or later.
struct DeferredGroup : Group {
  uint64_t until = 0;
};

/// Chooses which Group of a Block runs next: the furthest behind in program order, so that threads reconverge.
class Scheduler {
 public:
  /// With a seeded `order`, threads run ahead of each other instead.
  explicit Scheduler(std::optional<SeededOrder> order) : seeded_order_(std::move(order)) {}

  /// Makes the deferred groups ready again, if their time has come.
  void begin_round(uint64_t time);
  void clear() { joint_sleeps_ = {}; }
  /// Updates running(); false when the round is over.
  bool choose();

  /// The running group's position is already past the op being run.
  Group& running() { return running_; }
  /// Whether running() may go on to its next op without choose().
  bool may_continue() const { return running_.position.pc < run_until_; }

  /// Blocks running threads, until the caller gives them to resume().
  void suspend(const ThreadSet& threads);
  void resume(Position position, const ThreadSet& threads);
  void move(const ThreadSet& threads, Position to);
  /// A move within the running function.
  void branch(const ThreadSet& threads, uint32_t target);

  /// Defers running threads, and the rest of their warps with them, so that the lanes stay together.
  void sleep(ThreadSet threads, uint64_t until);
  /// Defers the running group at its next backward branch, if the block has no other group.
  void end_round_early();
  /// Defers the running group after its current op, wherever that is.
  void preempt();

  /// Notes that the running threads poll: they read something that another thread could change, so their loop may be a
  /// wait. Such a loop burns fuel faster.
  void note_polling() { polled_ = true; }
  /// Whether the round ended with threads deferred, after a loop had polled.
  bool was_polling() const { return looped_while_polling_ && !deferred_.empty(); }
  bool has_polled() const { return polled_ || looped_while_polling_; }
  const std::vector<DeferredGroup>& deferred() const { return deferred_; }
  /// For each warp, how many times in a row a `nanosleep` in some of its lanes has put all of them to sleep.
  std::span<const uint8_t> joint_sleeps() const { return joint_sleeps_; }
  const std::vector<Group>& ready() const { return ready_; }

  // These are for seeded schedules.
  const SeededOrder& seeded_order() const { return *seeded_order_; }
  /// The running threads' next op sees which lanes are active, so they let the rest of their warp catch up.
  void converge(const ThreadSet& threads);
  /// Whether the round has only paused, for other blocks to run.
  bool is_paused() const { return paused_; }

 private:
  static constexpr int32_t kFuel = 1 << 20;
  static constexpr int32_t kFuelForPolling = kFuel / 64;

  bool choose_seeded();

  Group running_;
  uint32_t run_until_ = 0;    ///< choose() is due when the running group comes to this op.
  std::vector<Group> ready_;  ///< The next to run is last.
  std::vector<DeferredGroup> deferred_;
  std::array<uint8_t, kMaxWarps> joint_sleeps_{};
  int32_t fuel_ = kFuel;
  int32_t withheld_fuel_ = 0;  ///< Taken away by end_round_early(), and given back if the group is not alone.
  bool preempts_ = false;
  bool polled_ = false;
  bool looped_while_polling_ = false;
  std::optional<SeededOrder> seeded_order_;
  ThreadSet converging_;
  bool paused_ = false;
};

}  // namespace ptxrun::machine
