// The entry to the machine. run() gives each host thread, or worker, a Grid, which runs Clusters of Blocks. In a Block,
// the Scheduler picks a Group of threads, and the Ops of the kernel's Code run for that group on its Registers.
#pragma once

#include <deque>
#include <map>

#include "interp/ir/used_bytes.h"
#include "interp/machine/cluster_queue.h"
#include "interp/machine/launch_config.h"
#include "interp/machine/region_cache.h"
#include "interp/machine/supervisor.h"

namespace ptxrun::machine {

class MemorySnapshot;
class SpinDetector;
struct Speculator;

/// One host thread's share of a launch: its resident clusters, its clock and its step count.
struct Grid {
  LaunchConfig config;
  uint64_t shared_window = 0;  ///< The generic address of .shared address 0. That of .local comes next.
  std::array<std::vector<uint32_t>, 3> thread_coordinates = {};  ///< %tid of each thread of a block.
  const MemorySnapshot* memory_at_start = nullptr;               ///< Null except under a variation.

  Region parameters = {};  ///< By .param address.
  /// For reads and for writes. They are emptied whenever allocations may have changed.
  std::array<RegionCache, 2> regions = {};
  std::array<uintptr_t, 64> last_accesses = {};  ///< For prefetching. Ops share these by their addresses.

  ClusterQueue* queue = nullptr;
  Speculator* speculator = nullptr;  ///< Null unless other workers may be running blocks too.
  ClusterBatch batch = {};
  std::vector<Cluster*> resident = {};

  uint64_t steps = 0;                     ///< The warp instructions run so far.
  uint64_t step_deadline = 0;             ///< The launch faults when `steps` exceeds this.
  uint64_t next_check = 0;                ///< check_in() is due when `steps` exceeds this. It is at most the deadline.
  uint64_t slept = 0;                     ///< The nanoseconds that were skipped because every thread was waiting.
  bool has_read_clock = false;            ///< A thread has read a clock in the current round.
  bool may_await_host = false;            ///< The kernel has polled memory, or the program has handled a signal.
  bool preempts = false;                  ///< Threads that poll are deferred at random ops, not only at back edges.
  SpinDetector* spin_detector = nullptr;  ///< Set only while the detector is watching the ops.
  uint64_t printed_bytes = 0;
  uint64_t* counters = nullptr;  ///< This worker's own; null unless the launch is counted.
  std::map<const ir::Function*, ir::UsedBytes> used_bytes = {};  ///< For partial accesses; filled on demand.

  /// Where the accesses go that an observer has forgiven. It is empty until the first.
  std::vector<std::byte> nowhere = {};

  bool is_nowhere(const std::byte* at) const {
    return std::bit_cast<uintptr_t>(at) - std::bit_cast<uintptr_t>(nowhere.data()) < nowhere.size();
  }
  /// In nanoseconds since the launch began. A warp instruction takes one, so that time advances, and runs repeat.
  uint64_t time() const { return steps + slept; }
};

/// A launch is taken to hang when this many warp instructions pass with no block finishing.
constexpr uint64_t kWatchdogSteps = 1'000'000'000;

/// About a tenth of a millisecond.
constexpr uint64_t kStepsBetweenChecks = 1 << 15;

Grid grid_for(LaunchConfig config);

/// Nothing unless the size of a batch can change the results.
std::optional<uint64_t> fixed_batch_size(const LaunchConfig& config);

/// Runs the grid's batch and more from the queue, until that is empty or `goes_on` says no. It is asked whenever all
/// that was taken has finished. `made` owns the Cluster objects, which are reused. Throws Fault and Misspeculation.
void run_clusters(Grid& grid, ClusterQueue& queue, std::deque<Cluster>& made, const std::function<bool()>& goes_on);

/// The periodic work of a running launch: answers the supervisor, and lets the host run.
void check_in(Grid& grid, const Supervisor::Locate& locate);

/// Takes a cluster that has not started, so that it never will, and returns the index of its first block.
std::optional<Dim3> cancel_cluster(Grid& grid);

/// Runs every block to its end. Throws Fault.
void run(LaunchConfig config);

}  // namespace ptxrun::machine
