// Decides where a run stops, in either direction. Of the hits before its horizon it keeps the latest, and merges those
// of one tick under the strongest reason. Only a run forward changes hit and ignore counts, and stops for a fault or a
// report.
#pragma once

#include <deque>

#include "debug/line_step.h"
#include "debug/stub.h"
#include "debug/watcher.h"

namespace ptxrun::debug {

/// The Monitor of every command that runs the kernel.
class Stopper final : public Monitor {
 public:
  /// Where several threads would do, `focus` is preferred. The first `reports_shown` reports do not stop it.
  Stopper(Inferior& inferior, std::vector<Breakpoint> breakpoints, std::optional<StepRequest> request, ThreadId focus,
          size_t reports_shown, const LineTables* tables, Places places);

  /// They have the hit and ignore counts that the run has left.
  const std::vector<Breakpoint>& breakpoints() const { return breakpoints_; }

  void on_tick() override;
  void on_edit() override;
  void on_block_start(machine::Block& block) override;
  void before(const machine::Site& site, const machine::Step& step) override;
  void after(const machine::Site& site, const machine::Step& step) override;
  void on_access(const machine::Site& site, const machine::Step& step, const machine::WarpAccess& access) override;
  void on_copy(const machine::Site& site, const machine::Step& step, const machine::AsyncCopy& copy) override;
  void on_tensor_access(const machine::Site& site, const machine::Step& step,
                        const machine::TensorAccess& access) override;
  void on_return(const machine::Step& step, const machine::CallSite& call_site) override;
  void on_collective(machine::Block&, std::span<const machine::Participants>) override { has_new_results_ = true; }
  void on_barrier_release(machine::Block&, uint32_t, std::span<const machine::Group>) override {
    has_new_results_ = true;
  }
  void on_exit(machine::Block& block, const machine::ThreadSet& threads) override;

 private:
  /// An enabled breakpoint, with its condition parsed.
  struct ActiveBreakpoint {
    Breakpoint& breakpoint;
    std::optional<Expression> condition = {};
    std::optional<Watcher> watcher = {};
    std::string error = {};  ///< Why its condition could not be evaluated.
  };

  /// One of a breakpoint's locations.
  struct Trigger {
    ActiveBreakpoint* active;
    uint32_t inlined;
  };

  void report_failure();
  void check_step();
  std::optional<uint32_t> end_of_step();
  void check_breakpoint(Trigger trigger);
  void check_watchpoint(ActiveBreakpoint& active);
  bool admits(ActiveBreakpoint& active, ThreadId thread, uint32_t inlined = 0);
  std::string describe(const Watcher::Execution& execution);
  bool counts(Breakpoint& breakpoint) const;
  Hit hit_caused_by(Stop stop, Dim3 block, Dim3 thread, const Fault::Frame& frame) const;
  void offer(Hit hit);

  Inferior& inferior_;
  std::vector<Breakpoint> breakpoints_;
  std::deque<ActiveBreakpoint> active_;
  std::vector<std::vector<Trigger>> triggers_by_site_;
  std::vector<ActiveBreakpoint*> watchpoints_;
  /// Since the last tick, a return, a collective or a barrier may have written registers. Its `after` comes later.
  bool has_new_results_ = false;
  std::optional<StepRequest> request_;
  std::optional<LineStep> line_step_;
  bool has_moved_ = false;  ///< The stepping thread has begun the instruction that it was stopped at.
  bool has_exited_ = false;
  std::string result_;
  ThreadId focus_;
  size_t reports_shown_;
  const LineTables& tables_;
  Places places_;
};

}  // namespace ptxrun::debug
