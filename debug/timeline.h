// Time travel by replay. A launch is deterministic, so a tick and the edits made up to it fix the machine's state. The
// machine is too full of pointers to copy, so a checkpoint is a paused fork. There is always one at the first tick, and
// an edit drops those that it outdates. Going back forks the nearest earlier checkpoint, and runs that forward.
#pragma once

#include <atomic>

#include "debug/checkpoints.h"
#include "support/errors.h"

namespace ptxrun::debug {

/// Any thread or signal handler may set this. Whatever it stops clears it.
inline std::atomic<bool> interrupt_requested;

/// A move was interrupted, and the current process is as it was before.
struct Interrupted : BadInput {
  Interrupted() : BadInput("Interrupted.") {}
};

/// Makes a Monitor in a process, and installs it there.
using MonitorFactory = std::function<void(Process&)>;

template <class Kind, class... Arguments>
MonitorFactory monitor_of(const Arguments&... arguments) {
  const auto install = [](Stub& stub, const Arguments&... passed) {
    stub.set_monitor(std::make_unique<Kind>(stub.inferior, passed...));
  };
  return [=](Process& process) { process.call(install, arguments...); };
}

/// Moves a launch to any tick, forward or backward.
class Timeline {
 public:
  using Print = std::function<void(std::string_view)>;

  /// Starts at the first tick. `print` gets the kernel's output once, however often the kernel is replayed.
  Timeline(const Target& target, bool sanitize, Print print);
  ~Timeline();
  Timeline(const Timeline&) = delete;
  Timeline& operator=(const Timeline&) = delete;

  Process& current() const { return *current_; }
  Tick now() const { return current_->tick(); }

  /// Runs on to the next hit, which with `counting_now` may be at the current tick. Nothing if it was interrupted.
  std::optional<Hit> advance(const MonitorFactory& monitor, bool counting_now);
  /// The last hit before `limit`. The current process does not move. Throws Interrupted.
  std::optional<Hit> search_back(const MonitorFactory& monitor, Tick limit);
  /// The tick must have been reached before. Throws Interrupted.
  void go_to(Tick tick);
  /// Goes to the first tick, and forgets the edits and the output.
  void restart();
  /// Goes to the tick that `other` is at, by way of the same edits. Throws Interrupted.
  void catch_up_with(const Timeline& other);

  /// Records edits that have been made in the current process. Later edits and checkpoints no longer apply.
  void record(const std::vector<Edit>& edits);
  const std::vector<Edit>& edits() const { return edits_; }

  const Checkpoints& checkpoints() const { return *checkpoints_; }
  /// How many bytes the checkpoints may take.
  void set_budget(uint64_t bytes);
  /// A search leaves checkpoints for the move that usually follows. If none does, this gives up those that cost too
  /// much.
  void keep_to_budget() { checkpoints_->thin_out(*current_, *current_); }

 private:
  std::unique_ptr<Process> replay_to(Tick tick);
  void run_to(Process& process, Tick tick);
  void run_slice(Process& process, Tick until);

  ChildProcess first_process_;
  Print print_;
  std::optional<Checkpoints> checkpoints_;
  std::unique_ptr<Process> current_;
  std::vector<Edit> edits_;
  uint64_t printed_ = 0;
};

}  // namespace ptxrun::debug
