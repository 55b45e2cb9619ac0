#pragma once

#include <optional>
#include <span>
#include <vector>

#include "interp/machine/call_tree.h"
#include "interp/machine/seeded_order.h"

namespace ptxrun::machine {

/// The threads of a block, from any warps, that stand at one position.
struct Group {
  Position position;
  ThreadSet threads;
};

/// In nanoseconds, for one `nanosleep`.
constexpr uint64_t kLongestSleep = 1'000'000;

/// Threads that run again in the first round that begins at `until` or later.
struct DeferredGroup : Group {
  uint64_t until = 0;
};

/// Chooses which threads of a block run next: those furthest behind in program order, so that divergent threads meet
/// again. A group that loops for long is put off to the next round, so that whoever it waits for can run.
class Scheduler {
 public:
  /// With `turns`, threads run ahead of each other instead.
  explicit Scheduler(std::optional<SeededOrder> turns) : seeded_order_(std::move(turns)) {}

  /// Makes the groups that were put off ready again, if their time has come.
  void begin_round(uint64_t time);
  void clear() { naps_ = {}; }
  /// Updates running(); false when the round is over.
  bool choose();

  /// Its position is already past the op being run.
  Group& running() { return running_; }
  /// Whether running() may go on to its next op without choose().
  bool undisturbed() const { return running_.position.pc < run_until_; }

  /// Takes running threads out of the schedule.
  void suspend(const ThreadSet& threads);
  void resume(Position position, const ThreadSet& threads);
  void move(const ThreadSet& threads, Position to);
  /// A move within the running function.
  void branch(const ThreadSet& threads, uint32_t target);

  /// Puts off running threads, and the rest of their warps with them, so that the lanes stay together.
  void sleep(ThreadSet threads, uint64_t until);
  /// Puts off the running group at its loop's next turn, if the block has no other. Then the round can end.
  void hurry();
  /// Puts off the running group after its present op, wherever that is.
  void preempt();

  /// The running threads read something that another thread could change, so their loop may be a wait.
  void note_polling() { polled_ = true; }
  bool was_polling() const { return looped_while_polling_ && !deferred_.empty(); }
  bool has_polled() const { return polled_ || looped_while_polling_; }
  const std::vector<DeferredGroup>& deferred() const { return deferred_; }
  /// For each warp, how many times in a row some of its lanes have kept the others asleep.
  std::span<const uint8_t> naps() const { return naps_; }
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

  bool choose_in_turn();

  Group running_;
  uint32_t run_until_ = 0;
  std::vector<Group> ready_;  ///< The next to run is last.
  std::vector<DeferredGroup> deferred_;
  std::array<uint8_t, kMaxWarps> naps_{};
  int32_t fuel_ = kFuel;
  int32_t withheld_fuel_ = 0;  ///< By hurry().
  bool preempts_ = false;
  bool polled_ = false;
  bool looped_while_polling_ = false;
  std::optional<SeededOrder> seeded_order_;
  ThreadSet converging_;
  bool paused_ = false;
};

}  // namespace ptxrun::machine
