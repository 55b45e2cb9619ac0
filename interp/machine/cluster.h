// A round runs the cluster's blocks until no thread is ready. If some threads are left and no later round could run any
// of them, that is a deadlock. A phase of barrier.cluster ends when every live thread of every block has arrived.
#pragma once

#include <deque>

#include "interp/machine/block.h"

namespace ptxrun::machine {

/// Blocks that are resident together and can access each other's shared memory. It is the unit that a Grid starts and
/// runs. In a launch with no clusters, each block is a cluster of one.
class Cluster {
 public:
  explicit Cluster(Grid& grid);
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;

  /// Resets it to be the cluster with this linear index.
  void start(uint64_t linear_index);
  /// Runs until every thread has exited, is blocked, or is deferred. Throws Fault.
  void run_round();
  bool finished() const;
  /// Whether a seeded schedule has only paused the round, for other clusters to run.
  bool is_paused() const;
  /// Whether it ended the round asleep or in a loop that polls, so that another cluster may be what it waits for.
  bool is_waiting() const;
  bool has_sleepers() const;
  bool has_mbarrier_waiters() const;
  /// The earliest time at which a thread can run.
  uint64_t next_wake_time() const;
  void complete_async_work();

  /// The threads of one of its blocks that wait, and for what.
  std::vector<Blocked> blocked(const Block& block) const;

  /// Between rounds, makes a fault at the first thread that is blocked or deferred.
  Fault locate(FaultKind kind, std::string message) const;
  /// Makes such a fault with a line for each group of threads, and `remark` after them.
  Fault deadlock(std::string_view remark = "") const;

  /// Null unless `at` is in a block's shared memory.
  Block* owner_of(const std::byte* at);

  /// Running threads arrive or wait at barrier.cluster.
  void arrive(Block& block, const ThreadSet& threads);
  void wait(Block& block, const ThreadSet& threads);
  /// Threads that have exited are no longer waited for.
  void on_exit();

  Dim3 index;
  std::deque<Block> blocks;  ///< By rank.

 private:
  /// One block's threads at the cluster's barrier.
  struct BarrierState {
    ThreadSet arrived;
    ThreadSet released;  ///< Their phase is over, and they have yet to wait for it.
    std::vector<Group> waiting;
  };

  bool run_ready_threads();
  bool complete_awaited_work();
  bool was_polling() const;
  void release_if_all_arrived();
  /// The blocked threads, and then the deferred ones, whose reason is empty.
  std::vector<Blocked> stopped(const Block& block) const;

  Grid& grid_;
  Dim3 extent_;  ///< Of the grid, in clusters.
  std::vector<BarrierState> barrier_;
  bool has_used_barrier_ = false;
  std::vector<uint32_t> order_;  ///< The ranks, in the order in which their blocks run.
};

}  // namespace ptxrun::machine
