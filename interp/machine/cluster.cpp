#include "interp/machine/cluster.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace ptxrun::machine {
namespace {

/// After this many rounds in which threads only time out on mbarriers, they are taken to wait for ever.
constexpr uint32_t kMostIdleRounds = 1 << 16;

}  // namespace

Cluster::Cluster(Grid& grid)
    : grid_(grid), attendance_(grid.cluster_size().volume()), order_(grid.schedule.order(attendance_.size())) {
  for (uint32_t rank = 0; rank < attendance_.size(); ++rank) blocks.emplace_back(grid, *this, rank);
}

void Cluster::start(uint64_t linear_index) {
  const Dim3 size = grid_.cluster_size();
  index = grid_.clusters().position_of(linear_index);
  idle_rounds_ = 0;
  for (Block& block : blocks) {
    attendance_[block.rank] = {};
    const Dim3 within = size.position_of(block.rank);
    block.start({index.x * size.x + within.x, index.y * size.y + within.y, index.z * size.z + within.z});
  }
  for (Block& block : blocks) grid_.observers.tell<&Observer::on_block_start>(block);
}

bool Cluster::finished() const { return std::ranges::all_of(blocks, &Block::finished); }

bool Cluster::was_polling() const {
  return std::ranges::any_of(blocks, [](const Block& block) { return block.scheduler.was_polling(); });
}

void Cluster::run_round() {
  for (Block& block : blocks) block.scheduler.begin_round();
  while (run_ready_threads() || land_awaited_work()) {
  }
  // A loop may be polling the very memory that the work will write.
  if (finished() || was_polling()) land_async_work();
  const bool is_paused = std::ranges::any_of(blocks, [](const Block& block) { return block.scheduler.is_paused(); });
  if (finished()) {
    for (Block& block : blocks) grid_.observers.tell<&Observer::on_block_end>(block);
  } else if (!is_paused) {
    end_round();
  }
}

bool Cluster::run_ready_threads() {
  bool ran = false;
  for (const uint32_t rank : order_) ran |= blocks[rank].run_ready_threads();
  return ran;
}

bool Cluster::land_awaited_work() {
  if (!grid_.lands_late) return false;
  for (const Block& waiting : blocks) {
    for (const std::byte* barrier : waiting.mbarriers.awaited()) {
      for (Block& issuer : blocks) {
        if (issuer.locating_faults([&] { return issuer.async.land_for(barrier); })) return true;
      }
    }
  }
  return false;
}

void Cluster::land_async_work() {
  for (Block& block : blocks) block.locating_faults([&] { block.async.land_all(); });
}

void Cluster::end_round() {
  bool has_put_off = false;
  bool has_waiters = false;
  uint64_t phases = 0;
  for (const Block& block : blocks) {
    has_put_off |= !block.scheduler.put_off().empty();
    has_waiters |= block.mbarriers.has_waiters();
    phases += block.mbarriers.completed_phases();
  }
  idle_rounds_ = std::exchange(completed_phases_, phases) != phases || has_put_off ? 0 : idle_rounds_ + 1;
  if ((!has_put_off && !has_waiters) || idle_rounds_ > kMostIdleRounds) deadlock();
  for (Block& block : blocks) block.mbarriers.time_out();
}

Block* Cluster::owner_of(const std::byte* at) {
  for (Block& block : blocks) {
    if (!std::less()(at, std::as_const(block.shared).data()) &&
        std::less()(at, std::as_const(block.shared).data() + block.shared.size()))
      return &block;
  }
  return nullptr;
}

void Cluster::arrive(Block& block, const ThreadSet& threads) {
  Attendance& attendance = attendance_[block.rank];
  if (const ThreadSet twice = threads.common_with(attendance.arrived); !twice.empty()) {
    throw ThreadFault{FaultKind::kIllegalInstruction, twice.first_thread(),
                      "a second arrival at the cluster's barrier, before the others have made their first"};
  }
  attendance.arrived.add(threads);
  attendance.released.remove(threads);
  settle_barrier();
}

void Cluster::wait(Block& block, const ThreadSet& threads) {
  Attendance& attendance = attendance_[block.rank];
  ThreadSet early = threads;
  early.remove(attendance.released);
  attendance.released.remove(threads);
  if (early.empty()) return;
  attendance.waiting.push_back({block.here(), early});
  block.scheduler.suspend(early);
}

void Cluster::settle_barrier() {
  for (const Block& block : blocks) {
    ThreadSet missing = block.alive();
    missing.remove(attendance_[block.rank].arrived);
    if (!missing.empty()) return;
  }
  grid_.observers.tell<&Observer::on_cluster_barrier>(*this);
  for (Block& block : blocks) {
    Attendance& attendance = attendance_[block.rank];
    attendance.released = std::exchange(attendance.arrived, {});
    for (const auto& [position, threads] : attendance.waiting) {
      attendance.released.remove(threads);
      block.scheduler.resume(position.next(), threads);
    }
    attendance.waiting.clear();
  }
}

std::vector<Blocked> Cluster::blocked(const Block& block) const {
  std::vector<Blocked> all;
  block.barriers.list_blocked(all);
  block.meetings.list_blocked(all);
  block.mbarriers.list_blocked(all);
  for (const auto& [position, threads] : attendance_[block.rank].waiting)
    all.push_back({position, threads, "the cluster's barrier"});
  return all;
}

void Cluster::deadlock() {
  constexpr size_t kMostListed = 8;
  std::string message = fmt::format("every thread of the {} is waiting", grid_.cluster ? "cluster" : "block");
  std::optional<std::pair<Block*, Blocked>> first;
  for (Block& block : blocks) {
    std::vector<Blocked> blocked = this->blocked(block);
    blocked.resize(std::min(blocked.size(), std::max<size_t>(kMostListed / blocks.size(), 1)));
    for (const Blocked& each : blocked) {
      if (!first) first = {&block, each};
      const Dim3 thread = grid_.threads.position_of(each.threads.first_thread());
      message += fmt::format("\n  thread {}{} waits at line {} for {}", coordinates(thread),
                             grid_.cluster ? fmt::format(" of rank {}", block.rank) : "", frame_at(each.position).line,
                             each.reason);
    }
  }
  throw first->first->locate({FaultKind::kDeadlock, first->second.threads.first_thread(), message},
                             first->second.position);
}

}  // namespace ptxrun::machine
