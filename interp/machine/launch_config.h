#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "interp/machine/code.h"
#include "interp/machine/global_memory.h"
#include "interp/machine/observer.h"
#include "support/dim3.h"

namespace ptxrun::machine {

class DepartureLog;
class Host;
class Supervisor;

/// The settings of one launch, which do not change while it runs. Grid has the state that does.
struct LaunchConfig {
  const Kernel& kernel;
  GlobalMemory& memory;
  Dim3 blocks = {};
  Dim3 threads = {};
  std::optional<Dim3> cluster = {};
  uint32_t dynamic_shared_bytes = 0;
  uint64_t parameters = 0;  ///< The generic address of the kernel's parameters.
  uint64_t id = 0;          ///< %gridid
  std::function<void(std::string_view)> print = {};
  bool holds_printed_text = true;  ///< `print` keeps the text in memory, so there is a limit on its size.
  /// In warp instructions, over the whole launch. With neither this nor a supervisor, kWatchdogSteps applies.
  std::optional<uint64_t> max_steps = {};
  bool completes_late = false;  ///< Asynchronous work takes effect only when something waits for it.
  Variation schedule = {};      ///< Chooses the order in which threads and blocks run.
  Variation variation = {};     ///< Chooses the values that PTX leaves undefined.
  Observers observers = {};
  Host* host = nullptr;  ///< Null when no host program or other stream runs alongside.
  Supervisor* supervisor = nullptr;
  uint32_t cores = 1;                  ///< The most to use; 0 for all.
  uint64_t stack_limit = UINT64_MAX;   ///< Recursion is a fault where a GPU would need more bytes of stack than this.
  uint64_t workspace = 0;              ///< For a cooperative launch, the address of the memory that its barriers use.
  DepartureLog* departures = nullptr;  ///< Null when nobody asks where the compiler contradicts the manual.
  std::span<const uint64_t> sample = {};  ///< Unless it is empty, only the clusters with these linear indexes run.
  std::span<uint64_t> counters = {};      ///< Unless it is empty, the launch adds to these. See counters.h.

  const isa::Limits& limits() const { return kernel.profile.limits; }
  Dim3 cluster_size() const { return cluster.value_or(Dim3()); }
  Dim3 clusters() const {
    return {blocks.x / cluster_size().x, blocks.y / cluster_size().y, blocks.z / cluster_size().z};
  }
  uint64_t clusters_to_run() const { return sample.empty() ? clusters().volume() : sample.size(); }
  uint32_t warps_per_block() const { return static_cast<uint32_t>((threads.volume() + kWarpSize - 1) / kWarpSize); }
  uint64_t own_shared_bytes() const { return uint64_t{kernel.static_shared_bytes} + dynamic_shared_bytes; }
  /// A block's shared memory as the GPU counts it, with the part that the system reserves.
  uint64_t shared_bytes_per_block() const { return limits().reserved_shared_bytes + own_shared_bytes(); }
  /// At least as many as the hardware keeps resident, so blocks that wait for each other there can do so here.
  uint64_t most_resident_blocks() const {
    return limits().multiprocessors * limits().occupancy(warps_per_block(), own_shared_bytes());
  }
};

}  // namespace ptxrun::machine
