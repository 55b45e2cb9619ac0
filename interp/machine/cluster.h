#pragma once

#include <deque>

#include "interp/machine/block.h"

namespace ptxrun::machine {

/// Blocks that are resident together and reach each other's shared memory. With no clusters, each block is its own.
class Cluster {
 public:
  explicit Cluster(Grid& grid);
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;

  /// Becomes the cluster with this linear index.
  void start(uint64_t linear_index);
  /// Runs until every thread has exited, is blocked, or has been put off. Throws Fault.
  void run_round();
  bool finished() const;
  /// Whether the round has only paused, for other clusters to run.
  bool is_paused() const;
  /// Whether it ended the round asleep or in a loop that polls, so that another cluster may be what it waits for.
  bool is_waiting() const;
  bool has_sleepers() const;
  bool has_mbarrier_waiters() const;
  /// The earliest time at which a thread can run.
  uint64_t next_turn() const;
  void land_async_work();

  /// The threads of one of its blocks that wait, and for what.
  std::vector<Blocked> blocked(const Block& block) const;

  /// Between rounds: a fault at the first thread that waits or has been put off.
  Fault locate(FaultKind kind, std::string message) const;
  /// The same, with a line for each group of threads. Adds `remark` after them.
  Fault deadlock(std::string_view remark = "") const;

  /// Null unless `at` is in a block's shared memory.
  Block* owner_of(const std::byte* at);

  /// barrier.cluster, for running threads.
  void arrive(Block& block, const ThreadSet& threads);
  void wait(Block& block, const ThreadSet& threads);
  /// Threads that have exited are no longer waited for.
  void on_exit() { settle_barrier(); }

  Dim3 index;
  std::deque<Block> blocks;  ///< By rank.

 private:
  /// One block's threads at the cluster's barrier.
  struct Attendance {
    ThreadSet arrived;
    ThreadSet released;  ///< Their phase is over, and they have yet to wait for it.
    std::vector<Group> waiting;
  };

  bool run_ready_threads();
  bool land_awaited_work();
  bool was_polling() const;
  void settle_barrier();
  /// Those that are blocked, and then those that have been put off, with no reason.
  std::vector<Blocked> stopped(const Block& block) const;

  Grid& grid_;
  std::vector<Attendance> attendance_;
  std::vector<uint32_t> order_;  ///< Of ranks.
};

}  // namespace ptxrun::machine
