#include "interp/machine/cluster.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace ptxrun::machine {

Cluster::Cluster(Grid& grid)
    : grid_(grid),
      extent_(grid.config.clusters()),
      barrier_(grid.config.cluster_size().volume()),
      order_(grid.config.schedule.order(barrier_.size())) {
  for (uint32_t rank = 0; rank < barrier_.size(); ++rank) blocks.emplace_back(grid, *this, rank);
}

void Cluster::start(uint64_t linear_index) {
  const Dim3 size = grid_.config.cluster_size();
  index = extent_.position_of(linear_index);
  if (std::exchange(has_used_barrier_, false)) std::ranges::fill(barrier_, BarrierState());
  for (Block& block : blocks) {
    const Dim3 within = block.rank == 0 ? Dim3{0, 0, 0} : size.position_of(block.rank);
    block.start({index.x * size.x + within.x, index.y * size.y + within.y, index.z * size.z + within.z});
  }
  for (Block& block : blocks) grid_.config.observers.tell<&Observer::on_block_start>(block);
}

bool Cluster::finished() const { return std::ranges::all_of(blocks, &Block::finished); }

bool Cluster::was_polling() const {
  return std::ranges::any_of(blocks, [](const Block& block) { return block.scheduler.was_polling(); });
}

bool Cluster::is_paused() const {
  return std::ranges::any_of(blocks, [](const Block& block) { return block.scheduler.is_paused(); });
}

bool Cluster::is_waiting() const {
  const auto polls_beside_mbarrier = [](const Block& block) {
    return block.scheduler.has_polled() && block.mbarriers.has_waiters();
  };
  return was_polling() || has_sleepers() || std::ranges::any_of(blocks, polls_beside_mbarrier);
}

bool Cluster::has_sleepers() const {
  return std::ranges::any_of(blocks, [](const Block& block) {
    return std::ranges::any_of(block.scheduler.deferred(), [](const DeferredGroup& group) { return group.until != 0; });
  });
}

bool Cluster::has_mbarrier_waiters() const {
  return std::ranges::any_of(blocks, [](const Block& block) { return block.mbarriers.has_waiters(); });
}

uint64_t Cluster::next_wake_time() const {
  if (is_paused() || has_mbarrier_waiters()) return 0;
  uint64_t earliest = UINT64_MAX;
  for (const Block& block : blocks) {
    for (const DeferredGroup& group : block.scheduler.deferred()) earliest = std::min(earliest, group.until);
  }
  return earliest;
}

void Cluster::run_round() {
  // Unless the last round only paused, nothing else could run, so waits on mbarriers time out.
  const bool times_out = !is_paused();
  for (Block& block : blocks) {
    if (times_out) block.mbarriers.time_out();
    block.begin_round();
  }
  while (run_ready_threads() || complete_awaited_work()) {
  }
  // A loop may be polling the very memory that the work will write.
  if (finished() || was_polling()) complete_async_work();
  if (finished()) {
    for (Block& block : blocks) grid_.config.observers.tell<&Observer::on_block_end>(block);
  } else if (next_wake_time() == UINT64_MAX) {
    throw deadlock();
  }
}

bool Cluster::run_ready_threads() {
  bool ran = false;
  for (const uint32_t rank : order_) ran |= blocks[rank].run_ready_threads();
  return ran;
}

bool Cluster::complete_awaited_work() {
  if (!grid_.config.completes_late) return false;
  for (const Block& waiting : blocks) {
    for (const std::byte* barrier : waiting.mbarriers.awaited()) {
      for (Block& issuer : blocks) {
        if (issuer.locating_faults([&] { return issuer.async.complete_oldest_for(barrier); })) return true;
      }
    }
  }
  return false;
}

void Cluster::complete_async_work() {
  for (Block& block : blocks) block.locating_faults([&] { block.async.complete_all(); });
}

Block* Cluster::owner_of(const std::byte* at) {
  for (Block& block : blocks) {
    if (!std::less()(at, std::as_const(block.shared).data()) &&
        std::less()(at, std::as_const(block.shared).data() + block.shared.size()))
      return &block;
  }
  return nullptr;
}

void Cluster::on_exit() {
  if (has_used_barrier_ || grid_.config.observers) release_if_all_arrived();
}

void Cluster::arrive(Block& block, const ThreadSet& threads) {
  has_used_barrier_ = true;
  BarrierState& state = barrier_[block.rank];
  if (const ThreadSet twice = threads.common_with(state.arrived); !twice.empty()) {
    throw illegal_instruction(twice.first_thread(),
                              "a second arrival at the cluster's barrier, before the others have made their first");
  }
  state.arrived.add(threads);
  state.released.remove(threads);
  release_if_all_arrived();
}

void Cluster::wait(Block& block, const ThreadSet& threads) {
  has_used_barrier_ = true;
  BarrierState& state = barrier_[block.rank];
  ThreadSet early = threads;
  early.remove(state.released);
  state.released.remove(threads);
  if (early.empty()) return;
  state.waiting.push_back({block.here(), early});
  block.scheduler.suspend(early);
}

void Cluster::release_if_all_arrived() {
  for (const Block& block : blocks) {
    ThreadSet missing = block.alive();
    missing.remove(barrier_[block.rank].arrived);
    if (!missing.empty()) return;
  }
  grid_.config.observers.tell<&Observer::on_cluster_barrier>(*this);
  for (Block& block : blocks) {
    BarrierState& state = barrier_[block.rank];
    state.released = std::exchange(state.arrived, {});
    for (const auto& [position, threads] : state.waiting) {
      state.released.remove(threads);
      block.scheduler.resume(position.next(), threads);
    }
    state.waiting.clear();
  }
}

std::vector<Blocked> Cluster::blocked(const Block& block) const {
  std::vector<Blocked> all;
  block.barriers.list_blocked(all);
  block.collectives.list_blocked(all);
  block.mbarriers.list_blocked(all);
  block.tensor_memory.list_blocked(all);
  for (const auto& [position, threads] : barrier_[block.rank].waiting)
    all.push_back({position, threads, "the cluster's barrier"});
  return all;
}

std::vector<Blocked> Cluster::stopped(const Block& block) const {
  std::vector<Blocked> all = blocked(block);
  for (const Group& group : block.scheduler.deferred()) {
    const auto alike = std::ranges::find(all, group.position, &Blocked::position);
    if (alike == all.end()) all.push_back({group.position, group.threads, ""});
  }
  return all;
}

Fault Cluster::locate(FaultKind kind, std::string message) const {
  for (const Block& block : blocks) {
    const std::vector<Blocked> all = stopped(block);
    if (all.empty()) continue;
    // A thread that spins is more to blame than those that wait for it at a barrier.
    const Blocked& first = all.back().reason.empty() && !block.mbarriers.has_waiters() ? all.back() : all.front();
    return block.locate({kind, first.threads.first_thread(), std::move(message)}, first.position);
  }
  // The round has paused, or the threads have only now been woken.
  const Block& block = *std::ranges::find_if(blocks, [](const Block& each) { return !each.finished(); });
  const Group& next = block.scheduler.ready().back();
  return block.locate({kind, next.threads.first_thread(), std::move(message)}, next.position);
}

Fault Cluster::deadlock(std::string_view remark) const {
  constexpr size_t kMostListed = 8;
  std::string lines;
  bool spins = false;
  for (const Block& block : blocks) {
    std::vector<Blocked> all = stopped(block);
    spins |= !block.scheduler.deferred().empty();
    all.resize(std::min(all.size(), std::max<size_t>(kMostListed / blocks.size(), 1)));
    for (const Blocked& each : all) {
      const std::string line = line_named(block.locate({FaultKind::kDeadlock, 0, ""}, each.position));
      lines +=
          fmt::format("\n  thread {}{} {}", coordinates(grid_.config.threads.position_of(each.threads.first_thread())),
                      grid_.config.cluster ? fmt::format(" of rank {}", block.rank) : "",
                      each.reason.empty() ? fmt::format("spins at {}", line)
                                          : fmt::format("waits at {} for {}", line, each.reason));
    }
  }
  return locate(FaultKind::kDeadlock,
                fmt::format("every thread of the {} is waiting{}{}{}", grid_.config.cluster ? "cluster" : "block",
                            spins ? ", or in a loop that nothing is left to end" : "", lines, remark));
}

}  // namespace ptxrun::machine
