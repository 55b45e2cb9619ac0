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
  bool was_polling() const;
  void land_async_work();

  /// The threads of one of its blocks that wait, and for what.
  std::vector<Blocked> blocked(const Block& block) const;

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
  void end_round();
  void settle_barrier();
  [[noreturn]] void deadlock();

  Grid& grid_;
  std::vector<Attendance> attendance_;
  std::vector<uint32_t> order_;  ///< Of ranks.
  uint64_t completed_phases_ = 0;
  uint32_t idle_rounds_ = 0;
};

}  // namespace ptxrun::machine
