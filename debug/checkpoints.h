// The paused forks that a launch goes back from, and which of them to keep.
//
// A fork costs the pages that are written after it, since each is then copied. Each process therefore has a base, the
// checkpoint that it last shared all its pages with, and a count of the bytes that it has copied since. The first
// checkpoint and one copy of the launch's memory are needed in any case. The budget is for the rest.
#pragma once

#include <map>

#include "debug/process.h"

namespace ptxrun::debug {

constexpr uint64_t kDefaultCheckpointBudget = uint64_t{256} << 20;

class Checkpoints {
 public:
  /// The first checkpoint is always kept.
  explicit Checkpoints(std::unique_ptr<Process> first);

  size_t size() const { return all_.size(); }
  Process& at_or_before(Tick tick) const { return *std::prev(all_.upper_bound(tick))->second; }
  /// A copy of the last checkpoint that is not after `tick`.
  std::unique_ptr<Process> fork(Tick tick) const;

  /// Whether `runner` has run for long enough that a checkpoint would not slow it much.
  bool is_due(const Process& runner) const;
  void add(Process& runner);
  /// Drops checkpoints until they are within the budget, keeping those near `runner` and `current`. These two, which
  /// may be one, are the only processes that will run again.
  void thin_out(Process& runner, Process& current);
  /// Drops those at `tick` or later, but for the first.
  void drop_from(Tick tick, Process& current);

  /// An upper bound on the bytes that count against the budget. With `without`, what it would be without that one.
  uint64_t memory(const Process& runner, const Process* without = nullptr) const;

  uint64_t budget = kDefaultCheckpointBudget;

 private:
  using Entry = std::map<Tick, std::unique_ptr<Process>>::const_iterator;

  Entry least_useful(const Process& runner, const Process& current, bool for_memory) const;
  void drop(Entry entry, Process& runner, Process& current);

  std::map<Tick, std::unique_ptr<Process>> all_;
  Seconds fork_time_{};
};

}  // namespace ptxrun::debug
