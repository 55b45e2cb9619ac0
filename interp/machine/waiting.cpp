#include "interp/machine/waiting.h"

#include <fmt/format.h>

#include <algorithm>

#include "interp/machine/cluster.h"
#include "interp/machine/host.h"
#include "interp/machine/spin_detector.h"
#include "interp/machine/supervisor.h"

namespace ptxrun::machine {
namespace {

/// Some tens of milliseconds. A kernel that has polled and is still running then may be serving the host.
constexpr uint64_t kStepsOfPersistentKernel = 1 << 23;

/// In nanoseconds: about what a round's 64 polls of global memory take on a GPU.
constexpr uint64_t kPollingRoundTime = 32'000;

/// Yielding gives up the host's lock, which also keeps memory in place for the other workers.
bool can_yield(const Grid& grid) { return grid.config.host != nullptr && grid.speculator == nullptr; }

/// Calls `wait`, in which the host may run other work.
void yield_in(Grid& grid, const auto& wait) {
  grid.config.observers.tell<&Observer::on_yield>(grid);
  wait(*grid.config.host);
  grid.regions = {};
  grid.config.observers.tell<&Observer::on_resume>(grid);
}

void supervise_between_rounds(const Grid& grid, std::string_view remark = "") {
  if (grid.config.supervisor == nullptr) return;
  grid.config.supervisor->check([&](FaultKind kind, std::string message) {
    return grid.resident.front()->locate(kind, std::move(message.append(remark)));
  });
}

}  // namespace

void pass_time(Grid& grid) {
  uint64_t next_wake_time = UINT64_MAX;
  for (const Cluster* cluster : grid.resident) next_wake_time = std::min(next_wake_time, cluster->next_wake_time());
  if (next_wake_time > grid.time()) {
    // Sleeping a little longer wakes the blocks that fell asleep one after another in the same round.
    const uint64_t wait = next_wake_time - grid.time();
    grid.slept += wait + wait / 16;
  } else if (grid.has_read_clock || std::ranges::any_of(grid.resident, &Cluster::has_sleepers)) {
    grid.slept += kPollingRoundTime;
  } else {
    return;
  }
  if (!can_yield(grid)) return;
  supervise_between_rounds(grid);
  yield_in(grid, [&](Host& host) { host.keep_pace(grid.slept); });
}

void await_change(Grid& grid, const SpinDetector& detector, bool has_blocks_left) {
  if (can_yield(grid) && detector.reads_global_memory()) {
    const auto start = std::chrono::steady_clock::now();
    const auto check = [&] {
      supervise_between_rounds(grid, "; it spins, and only a write from the host or another stream can end that");
      return detector.has_memory_changed();
    };
    bool has_changed = false;
    yield_in(grid, [&](Host& host) { has_changed = host.wait_for_change(check); });
    grid.slept += std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count();
    if (has_changed) return;
  }
  const auto waiter = std::ranges::find_if(grid.resident, &Cluster::has_mbarrier_waiters);
  const Cluster& blamed = waiter != grid.resident.end() ? **waiter : *grid.resident.front();
  throw blamed.deadlock(has_blocks_left ? fmt::format("\n  a GPU holds {} of these blocks at once, and the rest of the "
                                                      "grid starts only when one finishes",
                                                      grid.config.most_resident_blocks())
                                        : "");
}

void let_others_run(Grid& grid) {
  if (!can_yield(grid)) return;
  supervise_between_rounds(grid);
  yield_in(grid, [](Host& host) { host.let_others_run(); });
}

void share_time_if_persistent(Grid& grid) {
  if (grid.may_await_host && grid.steps > kStepsOfPersistentKernel && can_yield(grid))
    yield_in(grid, [](Host& host) { host.share_time(); });
}

}  // namespace ptxrun::machine
