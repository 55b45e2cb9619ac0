#pragma once

#include "interp/machine/async_work.h"
#include "interp/machine/barriers.h"
#include "interp/machine/grid.h"
#include "interp/machine/local_memory.h"
#include "interp/machine/mbarriers.h"
#include "interp/machine/tensor_memory.h"
#include "interp/machine/thread_fault.h"
#include "interp/machine/warp_collectives.h"

namespace ptxrun::machine {

/// A shared address has its block's rank above these bits.
constexpr uint32_t kRankShift = 24;

/// One resident thread block of a Cluster: its memory, its calls in progress, and the parts that schedule and
/// synchronize its threads. It runs each op once for a whole Group. The object is reused for later blocks.
class Block {
 public:
  Block(Grid& own_grid, Cluster& own_cluster, uint32_t own_rank);
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;

  /// Resets it to be the block with this index in the grid.
  void start(Dim3 block_index);
  void begin_round();
  /// Runs until every thread has exited, is blocked, or is deferred; false if none was ready. Throws Fault.
  bool run_ready_threads();
  const ThreadSet& alive() const { return alive_; }
  bool finished() const { return alive_.empty(); }

  Fault locate(const ThreadFault& fault, Position position) const;
  /// Turns a ThreadFault from `work` into a Fault at the op being run.
  template <class Work>
  auto locating_faults(const Work& work) try {
    return work();
  } catch (const ThreadFault& fault) {
    throw locate(fault, here_);
  }

  uint32_t shared_base() const { return rank << kRankShift; }
  /// The position of the op being run.
  Position here() const { return here_; }
  /// Ends running threads.
  void exit(ThreadSet threads);
  /// Sets aside `size` bytes of stack below `top`, and returns their address.
  uint32_t push(uint32_t thread, uint32_t top, uint64_t size, uint32_t alignment);
  /// For threads that enter a call: gives a value to the registers that may be read before they are written.
  void preset_registers(const Activation& activation, const ThreadSet& threads) const;

  Grid& grid;
  const LaunchConfig& config;  ///< The grid's.
  Cluster& cluster;
  const uint32_t rank;
  Dim3 index;
  Bytes shared;  ///< It starts at the kernel's `shared_begin`.
  /// The part of `shared` that is in bounds, by .shared address with no rank.
  Region shared_bounds;
  LocalMemory local;
  CallTree calls;
  Scheduler scheduler;
  Barriers barriers;
  WarpCollectives collectives;
  Mbarriers mbarriers;
  TensorMemory tensor_memory;
  AsyncWork async;

 private:
  template <bool Observed, bool Counted>
  void run_group();
  void tell_before(const Site& site);
  void check_progress();

  ThreadSet all_threads_;
  ThreadSet alive_;
  bool has_started_ = false;
  Position here_;
  uint64_t round_start_ = 0;  ///< In steps.
};

/// Describes one frame of a fault's call stack. With no instruction, it points at the function's name.
Fault::Frame frame_at(const ir::Function& function, const ir::Instruction* instruction);
inline Fault::Frame frame_at(Position position) {
  return frame_at(*position.activation->code->function, position.op().instruction);
}

}  // namespace ptxrun::machine
