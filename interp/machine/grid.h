#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string_view>

#include "interp/ir/used_bytes.h"
#include "interp/machine/code.h"
#include "interp/machine/global_memory.h"
#include "interp/machine/observer.h"
#include "support/dim3.h"

namespace ptxrun::machine {

class Crew;
class Host;
class SpinDetector;
class Supervisor;

/// One launch of a kernel: what all its blocks share. Each host thread that helps to run it has a copy.
struct Grid {
  const Kernel& kernel;
  GlobalMemory& memory;
  Dim3 blocks;
  Dim3 threads;
  uint32_t dynamic_shared_bytes = 0;
  uint64_t parameters = 0;  ///< The generic address of the kernel's parameters.
  uint64_t id = 0;
  std::function<void(std::string_view)> print;
  /// In warp instructions, over the whole launch. With neither this nor a supervisor, kWatchdogSteps applies.
  std::optional<uint64_t> max_steps;

  std::optional<Dim3> cluster = {};
  /// For a cooperative launch, the address of the memory that its barriers use.
  uint64_t workspace = 0;
  bool lands_late = false;  ///< Asynchronous work does.
  Variation schedule = {};
  Variation variation = {};
  Observers observers = {};
  Host* host = nullptr;  ///< Null where the launch is all that the device does.
  Supervisor* supervisor = nullptr;
  bool holds_printed_text = true;  ///< Then there is a limit on it.
  /// Recursion is a fault where a GPU would need more stack than this.
  uint64_t stack_limit = UINT64_MAX;
  uint64_t shared_window = 0;  ///< The generic address of .shared address 0. That of .local comes next.
  uint32_t cores = 1;          ///< The most to use; 0 for all.

  Crew* crew = nullptr;
  bool is_concurrent = false;   ///< Other host threads are running blocks too.
  uint64_t oldest_cluster = 0;  ///< Of those resident here.
  std::vector<Cluster*> resident = {};
  uint64_t steps = 0;
  uint64_t step_deadline = 0;
  uint64_t next_check = 0;      ///< No later than the deadline.
  uint64_t slept = 0;           ///< The nanoseconds that were skipped because every thread was waiting.
  bool has_read_clock = false;  ///< In this round.
  bool may_await_host = false;
  SpinDetector* spin_detector = nullptr;  ///< Set only while it watches the ops.
  uint64_t printed_bytes = 0;
  std::map<const ir::Function*, ir::UsedBytes> used_bytes = {};  ///< Made when first needed.
  /// %tid of each thread, which is the same in every block.
  std::array<std::vector<uint32_t>, 3> thread_coordinates = {};

  /// In nanoseconds since the launch began. A warp instruction takes one, so that time advances, and runs repeat.
  uint64_t time() const { return steps + slept; }
  /// As the GPU counts it, with the system's share.
  uint64_t shared_bytes_per_block() const;
  Dim3 cluster_size() const { return cluster.value_or(Dim3()); }
  Dim3 clusters() const {
    return {blocks.x / cluster_size().x, blocks.y / cluster_size().y, blocks.z / cluster_size().z};
  }
  uint32_t warps_per_block() const { return static_cast<uint32_t>((threads.volume() + kWarpSize - 1) / kWarpSize); }
};

/// A launch is taken to hang when this many warp instructions pass with no block finishing.
constexpr uint64_t kWatchdogSteps = 1'000'000'000;

/// At least as many as the hardware keeps resident, so blocks that wait for each other there can do so here.
uint64_t most_resident_blocks(const Grid& grid);

/// For when the steps have passed `next_check`, and not the deadline.
void check_in(Grid& grid, const std::function<Fault(FaultKind, std::string)>& locate);

/// Runs every block to its end. Throws Fault.
void run(Grid& grid);

}  // namespace ptxrun::machine
