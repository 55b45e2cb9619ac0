#include "debug/checkpoints.h"

#include <algorithm>

namespace ptxrun::debug {
namespace {

constexpr size_t kMaxCheckpoints = 24;
/// The least running time between two checkpoints.
constexpr Seconds kMinSpacing{0.04};

/// What `process` has not in common with the base of its base.
uint64_t copied_since_earlier_base(const Process& process) {
  return std::min(process.copied + process.base->copied, process.progress().resident);
}

}  // namespace

Checkpoints::Checkpoints(std::unique_ptr<Process> first) { all_[kFirstTick] = std::move(first); }

std::unique_ptr<Process> Checkpoints::fork(Tick tick) const {
  Process& checkpoint = at_or_before(tick);
  std::unique_ptr<Process> process = checkpoint.fork();
  process->base = &checkpoint;
  return process;
}

bool Checkpoints::is_due(const Process& runner) const {
  constexpr double kRunningPerOverhead = 8;
  constexpr double kBytesCopiedPerSecond = 2e9;
  const Process& last = at_or_before(runner.tick());
  const Seconds overhead = fork_time_ + Seconds(static_cast<double>(runner.copied) / kBytesCopiedPerSecond);
  return !runner.progress().has_ended && last.tick() != runner.tick() &&
         runner.progress().age - last.progress().age >= std::max(kMinSpacing, kRunningPerOverhead * overhead);
}

void Checkpoints::add(Process& runner) {
  if (budget == 0) return;
  const auto start = std::chrono::steady_clock::now();
  std::unique_ptr<Process> checkpoint = runner.fork();
  fork_time_ = std::chrono::steady_clock::now() - start;
  checkpoint->base = std::exchange(runner.base, checkpoint.get());
  checkpoint->copied = std::exchange(runner.copied, 0);
  all_.emplace(runner.tick(), std::move(checkpoint));
}

void Checkpoints::thin_out(Process& runner, Process& current) {
  while (all_.size() > 1 && memory(runner) > budget) drop(least_useful(runner, current, true), runner, current);
  if (all_.size() > kMaxCheckpoints) drop(least_useful(runner, current, false), runner, current);
}

void Checkpoints::drop_from(Tick tick, Process& current) {
  while (all_.size() > 1 && all_.rbegin()->first >= tick) drop(std::prev(all_.end()), current, current);
}

uint64_t Checkpoints::memory(const Process& runner, const Process* without) const {
  // A process needs 8 bytes of page table for each 4 KiB.
  constexpr uint64_t kBytesPerTableByte = 512;
  const auto copied_by = [&](const Process& each) {
    return each.base == without ? copied_since_earlier_base(each) : each.copied;
  };
  uint64_t total = copied_by(runner);
  uint64_t largest = total;
  for (const auto& [tick, checkpoint] : all_) {
    if (tick == kFirstTick || checkpoint.get() == without) continue;
    total += copied_by(*checkpoint) + checkpoint->progress().resident / kBytesPerTableByte;
    largest = std::max(largest, copied_by(*checkpoint));
  }
  return total - largest;
}

/// A checkpoint is useful if it would leave a gap that is wide for its distance from the processes that run, so gaps
/// grow geometrically with that distance. If no one alone would free any memory, this gives the earliest.
Checkpoints::Entry Checkpoints::least_useful(const Process& runner, const Process& current, bool for_memory) const {
  const auto age_of = [](Entry entry) { return entry->second->progress().age; };
  const auto used = static_cast<double>(memory(runner));
  auto victim = std::next(all_.begin());
  double least = std::numeric_limits<double>::infinity();
  for (auto each = std::next(all_.begin()); each != all_.end(); ++each) {
    const Seconds distance =
        std::min(abs(age_of(each) - runner.progress().age), abs(age_of(each) - current.progress().age));
    const Seconds next = std::next(each) != all_.end() ? age_of(std::next(each)) : age_of(each) + kMinSpacing;
    const double loss = abs(next - age_of(std::prev(each))) / (distance + kMinSpacing);
    const double gain = for_memory ? used - static_cast<double>(memory(runner, each->second.get())) : 1;
    if (gain > 0 && each->second.get() != runner.base && loss / gain < least)
      std::tie(victim, least) = std::pair(each, loss / gain);
  }
  return victim;
}

void Checkpoints::drop(Entry entry, Process& runner, Process& current) {
  const auto rebase = [dropped = entry->second.get()](Process& each) {
    if (each.base != dropped) return;
    each.copied = copied_since_earlier_base(each);
    each.base = dropped->base;
  };
  rebase(runner);
  rebase(current);
  for (const auto& [tick, checkpoint] : all_) rebase(*checkpoint);
  all_.erase(entry);
}

}  // namespace ptxrun::debug
