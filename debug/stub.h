// The part of the debugger that lives in a process that runs the kernel, as a gdb stub does.
#pragma once

#include <chrono>
#include <memory>

#include "debug/inferior.h"
#include "debug/target.h"
#include "support/child_process.h"

namespace ptxrun::debug {

/// Watches a run for a reason to stop. Its `before` event comes after on_tick() and after any pause at that tick, when
/// the instruction is certain to run.
class Monitor : public machine::Observer {
 public:
  virtual void on_tick() {}
  /// A replay has just repeated a `set`.
  virtual void on_edit() {}

  /// The latest hit.
  std::optional<Hit> found;
  /// A search backward runs forward, and takes only the hits before this tick.
  Tick horizon = kNever;

  bool is_backward() const { return horizon != kNever; }
};

/// How far a process may run before it answers. It also pauses at the launch's end, and on a hit unless it is searching
/// backward.
struct TimeSlice {
  Tick until = kNever;
  Seconds time{};
};

/// What a process reports when it pauses.
struct Progress {
  Tick tick = 0;
  bool has_ended = false;
  Seconds age{};          ///< How long it took to get here from the start.
  uint64_t faulted = 0;   ///< The bytes of the pages that this process has touched for the first time, or copied.
  uint64_t resident = 0;  ///< The most bytes that it has had in memory.
  uint64_t printed_before = 0;
  std::string printed = {};
  std::optional<Hit> hit = {};
};
PTXRUN_WIRE_MEMBERS(Progress, tick, has_ended, age, faulted, resident, printed_before, printed, hit)

/// Counts ticks. It pauses the kernel by staying inside an event, where it serves requests until one tells it to run.
class Stub final : public machine::Observer {
 public:
  /// A request is one of these, and then its arguments. The reply is a Status, and then the result or the error.
  using Handler = std::string (*)(Stub&, std::string_view arguments);
  enum class Status : uint8_t { kDone, kBadInput, kCannotRunHere };

  /// Runs the launch to its first tick, and sends that Progress. It and its forks live until their channels close.
  static void serve(const Target& target, bool sanitize, Channel channel);

  void set_monitor(std::unique_ptr<Monitor> monitor);
  Monitor& monitor() const { return *monitor_; }
  /// The edits that it has already made must come first.
  void set_edits(std::vector<Edit> edits);
  /// The reply is a Progress, and comes when the slice is over.
  void run(TimeSlice slice);
  /// Forks. The child has an idle monitor, and sends its Progress on the channel that follows the request.
  void fork_child();
  Progress take_progress();

  Inferior inferior;

 private:
  using Clock = std::chrono::steady_clock;

  Stub(const Target& target, Channel channel);

  void on_launch(machine::Grid& grid) override;
  void on_block_start(machine::Block& block) override;
  void on_call(const machine::Step& step, const machine::Activation& callee,
               const machine::CallSite& call_site) override;
  void on_exit(machine::Block& block, const machine::ThreadSet& threads) override;
  void before(const machine::Site& site, const machine::Step& step) override;
  void on_block_end(machine::Block& block) override;
  void on_finish(machine::Grid& grid) override;
  void on_fault(machine::Grid& grid, const Fault& fault) override;

  void arrive(const machine::Site* site);
  bool is_out_of_time();
  void repeat_edits();
  void pause();
  void reply(const std::function<std::string()>& work);
  [[noreturn]] void leave() const;

  Channel channel_;
  bool is_first_ = true;
  std::unique_ptr<Monitor> monitor_ = std::make_unique<Monitor>();
  std::vector<Edit> edits_;
  size_t edits_made_ = 0;
  std::optional<TimeSlice> slice_ = TimeSlice{kFirstTick};
  Clock::time_point slice_start_ = Clock::now();
  uint32_t ticks_unclocked_ = 0;
  Progress progress_;
};

}  // namespace ptxrun::debug
