// Time travel. The machine is a web of pointers and closures, so a checkpoint is a fork that stands still.
#pragma once

#include <atomic>
#include <map>

#include "debug/replica.h"
#include "support/errors.h"

namespace ptxrun::debug {

/// Any thread or signal handler may set this. Whatever it stops clears it.
inline std::atomic<bool> interrupt_requested;

/// A move backward was given up, and the present is as it was.
struct Interrupted : BadInput {
  Interrupted() : BadInput("Interrupted.") {}
};

/// Makes a Monitor in a process, and installs it there.
using MonitorFactory = std::function<void(Replica&)>;

template <class Kind, class... Arguments>
MonitorFactory monitor_of(const Arguments&... arguments) {
  const auto install = [](Worker& worker, const Arguments&... passed) {
    worker.aim(std::make_unique<Kind>(worker.scene, passed...));
  };
  return [=](Replica& replica) { replica.call(install, arguments...); };
}

/// Moves a launch to any tick, forward or backward.
class Timeline {
 public:
  using Print = std::function<void(std::string_view)>;

  /// Stands at the first tick. `print` gets the kernel's output once, however often the kernel is replayed.
  Timeline(const Target& target, bool sanitize, Print print);
  ~Timeline();
  Timeline(const Timeline&) = delete;
  Timeline& operator=(const Timeline&) = delete;

  Replica& present() const { return *present_; }
  Tick now() const { return present_->tick(); }

  /// Runs on to the next hit. Nothing if it was interrupted.
  std::optional<Hit> advance(const MonitorFactory& monitor, bool counting_now);
  /// The last hit before `limit`. The present stays as it is. Throws Interrupted.
  std::optional<Hit> search_back(const MonitorFactory& monitor, Tick limit);
  /// To a tick that has been reached before. Throws Interrupted.
  void go_to(Tick tick);
  /// Forgets edits and output too.
  void restart();
  /// Goes where `other` stands, by way of the same edits. Throws Interrupted.
  void catch_up_with(const Timeline& other);

  /// For changes that have been made to the present, which make its future another.
  void record(const std::vector<Edit>& edits);
  const std::vector<Edit>& edits() const { return edits_; }

 private:
  std::unique_ptr<Replica> replay_to(Tick tick);
  void run_to(Replica& replica, Tick tick);
  void run_leg(Replica& replica, Tick until);
  void keep(Replica& replica);
  void thin_out(Seconds newest);
  Replica& checkpoint_at_or_before(Tick tick) const;

  ChildProcess first_process_;
  Print print_;
  std::map<Tick, std::unique_ptr<Replica>> checkpoints_;
  std::unique_ptr<Replica> present_;
  std::vector<Edit> edits_;
  uint64_t printed_ = 0;
  Seconds spacing_;
};

}  // namespace ptxrun::debug
