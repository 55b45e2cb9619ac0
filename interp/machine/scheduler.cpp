#include "interp/machine/scheduler.h"

#include <algorithm>
#include <utility>

namespace ptxrun::machine {
namespace {

/// Ops that only serve observers or counters are free, so that a seed gives the same turns with and without them.
uint32_t pc_after(Position from, uint32_t steps) {
  const Code& code = *from.activation->code;
  if (code.register_slots.empty() && code.first_counter == 0) return from.pc + steps;
  uint32_t pc = from.pc;
  for (; pc < code.ops.size() && (steps > 0 || code.ops[pc].ends_site); ++pc) steps -= code.ops[pc].ends_site ? 0 : 1;
  return pc;
}

}  // namespace

void Scheduler::begin_round(uint64_t time) {
  if (std::exchange(paused_, false)) return;
  fuel_ = kFuel;
  withheld_fuel_ = 0;
  polled_ = looped_while_polling_ = false;
  std::erase_if(deferred_, [&](const DeferredGroup& group) {
    if (group.until > time) return false;
    polled_ |= group.until != 0;
    resume(group.position, group.threads);
    return true;
  });
}

bool Scheduler::choose() {
  if (preempts_) [[unlikely]] {
    if (!running_.threads.empty()) deferred_.push_back({{running_.position, std::exchange(running_.threads, {})}});
    preempts_ = false;
    looped_while_polling_ = true;
  }
  if (seeded_order_) return choose_seeded();
  if (running_.threads.empty() || (!ready_.empty() && !running_.position.is_before(ready_.back().position))) {
    resume(running_.position, running_.threads);
    if (ready_.empty()) return false;
    running_ = ready_.back();
    ready_.pop_back();
  }
  const bool reaches_next = !ready_.empty() && ready_.back().position.activation == running_.position.activation;
  run_until_ = reaches_next ? ready_.back().position.pc : UINT32_MAX;
  return true;
}

bool Scheduler::choose_seeded() {
  const bool has_run = !running_.threads.empty();
  resume(running_.position, std::exchange(running_.threads, {}));
  if (has_run) paused_ = seeded_order_->end_turn();
  if (paused_ || ready_.empty()) return false;

  ThreadSet all;
  for (const Group& group : ready_) all.add(group.threads);
  const uint32_t warp = seeded_order_->first_warp_of(all);
  const Lanes unhindered = all[warp] & ~converging_[warp];
  const Lanes lanes = unhindered != 0 ? seeded_order_->first_lanes_of(unhindered) : all[warp];
  const auto takes_part = [&](const Group& group) { return (group.threads[warp] & lanes) != 0; };
  const auto behind = std::find_if(ready_.rbegin(), ready_.rend(), takes_part);
  running_ = {behind->position, ThreadSet::of(warp, behind->threads[warp] & lanes)};
  converging_.remove(running_.threads);

  run_until_ = pc_after(running_.position, unhindered != 0 ? seeded_order_->time_slice() : 1);
  const auto next = std::find_if(behind + 1, ready_.rend(), [&](const Group& group) {
    return takes_part(group) && group.position.activation == running_.position.activation;
  });
  if (next != ready_.rend()) run_until_ = std::min(run_until_, next->position.pc);
  behind->threads.remove(running_.threads);
  if (behind->threads.empty()) ready_.erase(std::next(behind).base());
  return true;
}

void Scheduler::converge(const ThreadSet& threads) {
  converging_.add(threads);
  run_until_ = 0;
}

void Scheduler::suspend(const ThreadSet& threads) {
  running_.threads.remove(threads);
  run_until_ = 0;
}

void Scheduler::resume(Position position, const ThreadSet& threads) {
  if (threads.empty()) return;
  run_until_ = 0;
  auto at = ready_.end();
  while (at != ready_.begin() && at[-1].position.is_before(position)) --at;
  if (at != ready_.begin() && at[-1].position == position) {
    at[-1].threads.add(threads);
  } else {
    ready_.insert(at, {position, threads});
  }
}

void Scheduler::move(const ThreadSet& threads, Position to) {
  if (&threads == &running_.threads) {
    running_.position = to;
    run_until_ = 0;
    return;
  }
  resume(to, threads);
  suspend(threads);
}

void Scheduler::branch(const ThreadSet& threads, uint32_t target) {
  const Position to{running_.position.activation, target};
  if (target >= running_.position.pc) return move(threads, to);
  const bool polled = std::exchange(polled_, false);
  fuel_ -= polled ? kFuelForPolling : 1;
  looped_while_polling_ |= polled;
  if (fuel_ > 0) return move(threads, to);
  const bool is_alone = ready_.empty() && deferred_.empty() && threads == running_.threads;
  fuel_ += std::exchange(withheld_fuel_, 0);
  if (fuel_ > 0 && !is_alone) return move(threads, to);
  fuel_ = kFuel;
  deferred_.push_back({{to, threads}});
  suspend(threads);
}

void Scheduler::sleep(ThreadSet threads, uint64_t until) {
  // Lanes that sleep in a loop may be waiting for the others, so those are let go in the end.
  constexpr uint8_t kMostJointSleeps = 64;
  ThreadSet awake = running_.threads;
  for (const Group& group : ready_) awake.add(group.threads);
  awake.remove(threads);
  for (const uint32_t warp : threads.warps()) {
    joint_sleeps_[warp] =
        awake[warp] != 0 && joint_sleeps_[warp] < kMostJointSleeps && !seeded_order_ ? joint_sleeps_[warp] + 1 : 0;
    if (joint_sleeps_[warp] != 0) threads.assign(warp, kAllLanes);
  }
  const auto put_to_sleep = [&](Group& group) {
    const ThreadSet sleepers = group.threads.common_with(threads);
    if (!sleepers.empty()) deferred_.push_back({{group.position, sleepers}, until});
    group.threads.remove(sleepers);
  };
  put_to_sleep(running_);
  for (Group& group : ready_) put_to_sleep(group);
  std::erase_if(ready_, [](const Group& group) { return group.threads.empty(); });
  run_until_ = 0;
}

void Scheduler::preempt() {
  preempts_ = true;
  run_until_ = 0;
}

void Scheduler::end_round_early() { withheld_fuel_ += std::exchange(fuel_, 0); }

}  // namespace ptxrun::machine
