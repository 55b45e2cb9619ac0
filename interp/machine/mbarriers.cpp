#include "interp/machine/mbarriers.h"

#include <fmt/format.h>

#include <algorithm>

#include "interp/machine/block.h"

namespace ptxrun::machine {
namespace {

// The fields lie where the GPU has them. It keeps the counts negated.
constexpr uint32_t kExpectedBit = 1;
constexpr uint32_t kBytesBit = 21;
constexpr uint32_t kPendingBit = 43;
constexpr uint32_t kPhaseBit = 63;
constexpr uint32_t kCountWidth = 20;

}  // namespace

Mbarrier Mbarrier::from_bits(uint64_t bits) {
  const auto count = [&](uint32_t bit) { return static_cast<int64_t>(-(bits >> bit) & low_bits(kCountWidth)); };
  return {count(kExpectedBit), count(kPendingBit), -sign_extend(bits >> kBytesBit, kCountWidth + 1),
          bits >> kPhaseBit != 0};
}

uint64_t Mbarrier::bits() const {
  const auto negated = [](int64_t count, uint32_t width) { return static_cast<uint64_t>(-count) & low_bits(width); };
  return negated(expected, kCountWidth) << kExpectedBit | negated(bytes, kCountWidth + 1) << kBytesBit |
         negated(pending, kCountWidth) << kPendingBit | uint64_t{phase} << kPhaseBit;
}

Mbarrier Mbarriers::change(std::byte* barrier, const MbarrierChange& change, uint32_t thread) {
  const Mbarrier before = Mbarrier::from_bits(load_as<uint64_t>(barrier));
  Mbarrier after{before.expected - change.drops, before.pending - change.arrivals, before.bytes + change.bytes,
                 before.phase};
  if (before.bits() == 0) throw illegal_instruction(thread, "this mbarrier has not been initialized");
  if (after.pending < 0 || after.expected < 0)
    throw illegal_instruction(thread, "{} arrivals at an mbarrier that awaits {}", change.arrivals, before.pending);
  if (after.pending > Mbarrier::kMostCounted || std::abs(after.bytes) > Mbarrier::kMostCounted)
    throw illegal_instruction(thread, "an mbarrier counts at most {} arrivals or bytes", Mbarrier::kMostCounted);
  if (after.pending == 0 && after.bytes == 0) {
    after.pending = after.expected;
    after.phase = !after.phase;
    block_.config.observers.tell<&Observer::on_mbarrier_phase>(block_, barrier);
    std::erase_if(waiters_, [&](const Waiter& waiter) {
      if (waiter.barrier == barrier) wake(waiter, true);
      return waiter.barrier == barrier;
    });
  }
  store_as(barrier, after.bits());
  return before;
}

void Mbarriers::wait(const std::byte* barrier, uint64_t address, Position position, const ThreadSet& threads) {
  // Under a seeded schedule a thread blocks only at its second test, which exposes a wait that has no loop.
  const bool fails_first = static_cast<bool>(block_.config.schedule);
  const ThreadSet blocked = fails_first ? threads.common_with(failed_) : threads;
  if (fails_first) {
    position.activation->registers.fill(position.op().slots.front(), threads, 0);
    failed_.add(threads);
    failed_.remove(blocked);
  }
  if (blocked.empty()) return;
  waiters_.push_back({barrier, address, {position, blocked}});
  block_.scheduler.suspend(blocked);
}

void Mbarriers::wake(const Waiter& waiter, bool complete) {
  const auto& [position, threads] = waiter.group;
  position.activation->registers.fill(position.op().slots.front(), threads, complete ? 1 : 0);
  block_.scheduler.resume(position.next(), threads);
}

void Mbarriers::time_out() {
  for (const Waiter& waiter : waiters_) wake(waiter, false);
  waiters_.clear();
}

std::vector<const std::byte*> Mbarriers::awaited() const {
  std::vector<const std::byte*> barriers(waiters_.size());
  std::ranges::transform(waiters_, barriers.begin(), &Waiter::barrier);
  return barriers;
}

void Mbarriers::list_blocked(std::vector<Blocked>& blocked) const {
  for (const auto& [barrier, address, group] : waiters_) {
    const Mbarrier state = Mbarrier::from_bits(load_as<uint64_t>(barrier));
    blocked.push_back({group.position, group.threads,
                       fmt::format("the mbarrier at {:#x}, which lacks {} of {} arrivals and {} bytes", address,
                                   state.pending, state.expected, state.bytes)});
  }
}

}  // namespace ptxrun::machine
