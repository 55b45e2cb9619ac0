// The goal of every command that runs the kernel, either way.
#pragma once

#include <deque>

#include "debug/watcher.h"
#include "debug/worker.h"

namespace ptxrun::debug {

/// Where one thread is to stop. It always does on leaving the call at `depth`, and on exiting.
struct Errand {
  ThreadId thread;
  uint32_t depth = 0;
  std::optional<Stride> stride = {};
  Calls calls = Calls::kPass;
  Frame start = {};
  bool only_later_lines = false;
  bool shows_result = false;
  std::vector<Frame> places = {};
};
PTXRUN_WIRE_MEMBERS(Errand, thread, depth, stride, calls, start, only_later_lines, shows_result, places)

class Stopper final : public Goal {
 public:
  /// Where several threads would do, `focus` is preferred. The first `reports_shown` reports do not stop it.
  Stopper(Scene& scene, std::vector<Breakpoint> breakpoints, std::optional<Errand> errand, ThreadId focus,
          size_t reports_shown);

  /// With their new counts.
  const std::vector<Breakpoint>& breakpoints() const { return breakpoints_; }

  void look() override;
  void on_edit() override;
  void on_block_start(machine::Block& block) override;
  void before(const machine::Site& site, const machine::Step& step) override;
  void after(const machine::Site& site, const machine::Step& step) override;
  void on_access(const machine::Site& site, const machine::Step& step, const machine::WarpAccess& access) override;
  void on_copy(const machine::Site& site, const machine::Step& step, const machine::AsyncCopy& copy) override;
  void on_return(const machine::Step& step, const machine::CallSite& places) override;
  void on_collective(machine::Block&, std::span<const machine::Participants>) override { has_new_results_ = true; }
  void on_barrier_release(machine::Block&, uint32_t, std::span<const machine::Group>) override {
    has_new_results_ = true;
  }
  void on_exit(machine::Block& block, const machine::ThreadSet& threads) override;

 private:
  /// An enabled breakpoint.
  struct Trap {
    Breakpoint& breakpoint;
    std::optional<Expression> condition = {};
    std::optional<Watcher> watcher = {};
    std::string error = {};  ///< From its condition.
  };

  void report_trouble();
  void look_at_errand();
  void look_at_breakpoint(Trap& trap);
  void look_at_watchpoint(Trap& trap);
  bool admits(Trap& trap, ThreadId thread);
  bool counts(Breakpoint& breakpoint) const;
  Hit blaming(Stop stop, Dim3 block, Dim3 thread, const Fault::Frame& frame) const;
  void offer(Hit hit);

  Scene& scene_;
  std::vector<Breakpoint> breakpoints_;
  std::deque<Trap> traps_;
  std::vector<std::vector<Trap*>> traps_by_site_;
  std::vector<Trap*> watchpoints_;
  /// Since the last tick, a return, a collective or a barrier may have written registers. Its `after` comes later.
  bool has_new_results_ = false;
  std::optional<Errand> errand_;
  bool has_moved_ = false;  ///< The errand's thread has begun the instruction that it stood at.
  bool has_exited_ = false;
  std::string result_;
  ThreadId focus_;
  size_t reports_shown_;
};

}  // namespace ptxrun::debug
