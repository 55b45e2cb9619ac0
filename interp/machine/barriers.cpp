#include "interp/machine/barriers.h"

#include <fmt/format.h>

#include <utility>

#include "interp/machine/block.h"

namespace ptxrun::machine {
namespace {

enum SlotIndex : uint8_t { kResult, kNumber, kThreads, kVote };

BarrierAction action_at(Position position) { return position.op().get<BarrierAction>(); }

ThreadSet threads_of(const std::vector<Group>& groups) {
  ThreadSet all;
  for (const Group& group : groups) all.add(group.threads);
  return all;
}

}  // namespace

void Barriers::arrive(Position position, const ThreadSet& threads) {
  const Op& op = position.op();
  const Registers& registers = position.activation->registers;
  // Each warp may name its own barrier.
  for (ThreadSet left = threads; !left.empty();) {
    const uint32_t thread = left.first_thread();
    const uint32_t number = registers.read32(op.slots[kNumber], thread);
    const uint32_t expected = registers.read32(op.slots[kThreads], thread);
    if (number >= kCount || expected % kWarpSize != 0) {
      throw illegal_instruction(thread, "barrier {} for {} threads; barriers are 0 to 15, for a multiple of 32", number,
                                expected);
    }
    ThreadSet same;
    for (const uint32_t warp : left.warps()) {
      if (registers.read32(op.slots[kNumber], warp * kWarpSize + lowest(left[warp])) == number)
        same.assign(warp, left[warp]);
    }
    left.remove(same);
    block_.scheduler.suspend(same);
    Barrier& barrier = barriers_[number];
    barrier.expected_warps = expected / kWarpSize;
    barrier.partial_warps.push_back({position, same});
    count_arrivals(barrier);
  }
}

void Barriers::count_arrivals(Barrier& barrier) {
  const ThreadSet present = threads_of(barrier.partial_warps);
  // More warps than the barrier expects may be here at once, so they pass one phase at a time.
  ThreadSet admitted;
  for (const uint32_t warp : present.warps()) {
    if (present[warp] != block_.alive()[warp]) continue;
    admitted.assign(warp, present[warp]);
    if (++barrier.arrived_warps != barrier.expected_warps) continue;
    admit(barrier, std::exchange(admitted, {}));
    release(barrier);
  }
  admit(barrier, admitted);
  if (barrier.arrived_warps > 0 && awaits_only_exited(barrier)) release(barrier);
}

bool Barriers::awaits_only_exited(const Barrier& barrier) const {
  const uint32_t live_warps = block_.alive().warp_count();
  if (barrier.expected_warps == 0) return barrier.arrived_warps >= live_warps;
  return threads_of(barrier.waiting).warp_count() == live_warps &&
         barrier.arrived_warps + (block_.config.warps_per_block() - live_warps) >= barrier.expected_warps;
}

void Barriers::admit(Barrier& barrier, const ThreadSet& warps) {
  for (Group& group : barrier.partial_warps) {
    Group admitted{group.position, {}};
    for (const uint32_t warp : warps.warps()) admitted.threads.assign(warp, group.threads[warp]);
    if (admitted.threads.empty()) continue;
    group.threads.remove(admitted.threads);
    if (action_at(group.position) == BarrierAction::kArrive) {
      block_.config.observers.tell<&Observer::on_barrier_arrival>(block_, number_of(barrier), admitted);
      block_.scheduler.resume(group.position.next(), admitted.threads);
    } else {
      barrier.waiting.push_back(admitted);
    }
  }
  std::erase_if(barrier.partial_warps, [](const Group& group) { return group.threads.empty(); });
}

void Barriers::release(Barrier& barrier) {
  block_.config.observers.tell<&Observer::on_barrier_release>(block_, number_of(barrier), barrier.waiting);
  uint32_t voters = 0;
  uint32_t votes = 0;
  for (const auto& [position, threads] : barrier.waiting) {
    if (action_at(position) == BarrierAction::kSync) continue;
    voters += threads.size();
    for (const uint32_t warp : threads.warps()) {
      votes += count(threads[warp] & position.activation->registers.mask(position.op().slots[kVote], warp));
    }
  }
  for (const auto& [position, threads] : barrier.waiting) {
    if (const BarrierAction action = action_at(position); action != BarrierAction::kSync) {
      const bool holds = action == BarrierAction::kAll ? votes == voters : votes != 0;
      position.activation->registers.fill(position.op().slots[kResult], threads,
                                          action == BarrierAction::kCount ? votes : static_cast<uint32_t>(holds));
    }
    block_.scheduler.resume(position.next(), threads);
  }
  barrier.waiting.clear();
  barrier.arrived_warps = 0;
}

void Barriers::on_exit() {
  for (Barrier& barrier : barriers_) {
    if (!barrier.partial_warps.empty() || !barrier.waiting.empty()) count_arrivals(barrier);
  }
}

void Barriers::list_blocked(std::vector<Blocked>& blocked) const {
  for (uint32_t number = 0; number < kCount; ++number) {
    const Barrier& barrier = barriers_[number];
    const uint32_t expected = barrier.expected_warps != 0 ? barrier.expected_warps : block_.alive().warp_count();
    for (const auto& [position, threads] : barrier.partial_warps) {
      blocked.push_back({position, threads, fmt::format("the rest of its warp at barrier {}", number)});
    }
    for (const auto& [position, threads] : barrier.waiting) {
      blocked.push_back(
          {position, threads,
           fmt::format("barrier {}, which {} of {} warps have reached", number, barrier.arrived_warps, expected)});
    }
  }
}

}  // namespace ptxrun::machine
