// What a debugger's front end can do with a launch, be it the prompt or an editor.
#pragma once

#include "debug/locations.h"
#include "debug/step_request.h"
#include "debug/timeline.h"

namespace ptxrun::debug {

/// A row of a backtrace.
struct StackFrame {
  Focus focus;
  Frame frame;
};

/// The breakpoints, the focus and the Timeline of one launch. It begins before the kernel's first instruction. The
/// thread that makes it must outlive it, and `interrupt_requested` stops a kernel that is running. Everything here
/// throws BadInput for a mistake of the user's.
class Session {
 public:
  Session(Target target, bool sanitize, Timeline::Print print);

  const ir::Program& program() const { return *target_.program; }
  const Shape& shape() const { return shape_; }
  Timeline& timeline() const { return *timeline_; }
  bool has_ended() const { return current().progress().has_ended; }
  /// Whether a fault or a report has been met, and whether an instruction that is not implemented has.
  bool met_finding() const { return met_finding_; }
  bool met_unimplemented() const { return met_unimplemented_; }

  /// A session starts with the source, and no PTX, if its kernel has lines and its PTX is no file of the user's.
  const Places& places() const { return places_; }
  bool shows_source() const { return places_.shows_source(); }
  void step_by_source(bool wanted);
  void show_ptx() { places_.hides_ptx = false; }
  void add_folder(std::string folder) { places_.folders.push_back(std::move(folder)); }
  /// "k.cu:5: a = b + c;", or with PTX "k.ptx:12 (k.cu:5): add.u32 a, b, c;". It names the user's own line.
  std::string describe(Frame frame) const { return places_.quote(own_frame(frame)); }
  /// Takes a location as a Resolver does. Those in the kernel itself come first.
  std::vector<Frame> resolve(std::string_view location, Line here, bool is_partial = false) const;
  /// The functions that were inlined into others.
  std::vector<SourceFrame> inlined_functions() const;

  bool is_sanitizing() const { return is_sanitizing_; }
  void set_sanitizing(bool wanted);

  /// Goes back to the first instruction, and drops all edits. A breakpoint there will stop resume().
  Stop restart();
  /// Restarts, and counts that as the stop at the first instruction. By source lines, it also runs the prologue.
  Stop start(Granularity granularity);
  Stop resume(Direction direction);
  // These follow the focus, from its chosen frame.
  Stop step(Direction direction, Granularity granularity, Calls calls);
  Stop finish(Direction direction);
  /// Runs to one of the locations, or out of the frame. With no location, it runs to a later line.
  Stop advance_to(std::vector<Frame> locations, Calls calls);
  /// Runs from the start, ignoring breakpoints.
  Stop run_to_end();
  /// Runs from the start until the thread comes to one of the locations for the `execution`th time, counted from 1.
  Stop reach(std::vector<Frame> locations, ThreadId thread, uint64_t execution);
  Stop go_to(const Hit& hit);
  /// Moves the focus to a thread. If its block is not resident, goes to the tick at which that thread comes to the
  /// focus's instruction, or else to its last instruction.
  std::optional<Stop> switch_to(ThreadId thread);

  Focus focus() const { return focus_; }
  /// The thread's block must be resident.
  void select(Focus focus) { focus_ = focus; }
  std::vector<uint64_t> resident_blocks() const;
  /// The calls that were not inlined, innermost first. Empty if the thread has exited, or its block is not resident.
  std::vector<Frame> backtrace(ThreadId thread) const;
  /// The frames that the user sees. By source lines they include inlined calls, but as in gdb not those that are only
  /// about to begin: a thread is at the line of such a call until `step` enters it.
  std::vector<StackFrame> stack_of(ThreadId thread) const;
  /// The focus's index in a stack of its thread.
  size_t number_in(const std::vector<StackFrame>& stack) const;
  /// The frame that a thread has when it is chosen: by source lines, the user's innermost.
  Focus focus_on(ThreadId thread) const;
  /// The focus's chosen frame; or the start of the kernel, if it has none.
  Frame here() const;

  /// Runs `query(inferior, arguments...)` in the current process, as Process::call does.
  template <class Query, class... Arguments>
  auto query(Query /*query*/, const Arguments&... arguments) const {
    return current().call([](Stub& stub, const Arguments&... passed) { return Query()(stub.inferior, passed...); },
                          arguments...);
  }
  /// Runs `query(view, arguments...)` there, with the view from `focus`. It must not change the machine.
  template <class Query, class... Arguments>
  auto ask(Focus focus, Query /*query*/, const Arguments&... arguments) const {
    return query([](Inferior& of, Focus from, const Arguments&... passed) { return Query()(of.view(from), passed...); },
                 focus, arguments...);
  }
  /// Makes an assignment, such as `r1 = 5`, that replays repeat. Gives the new value; with a format, as `print` would.
  std::string assign(Focus focus, const std::string& assignment, std::optional<Format> printed_as = {});

  /// In order of their ids.
  std::vector<Breakpoint>& breakpoints() { return breakpoints_; }
  Breakpoint& breakpoint(uint32_t id);
  /// A bare line number counts in the PTX.
  Breakpoint& add_breakpoint(std::string_view location, std::string_view condition = {});
  Breakpoint& add(Breakpoint breakpoint, std::string_view condition);
  /// Takes one from another session, with its id and condition as they are.
  void adopt(Breakpoint breakpoint);
  /// Watches what the expression stands for when seen from the focus.
  Breakpoint& add_watchpoint(const std::string& expression, Breakpoint::Kind kind, std::string_view condition = {});
  void remove(uint32_t id) {
    std::erase_if(breakpoints_, [&](const Breakpoint& each) { return each.id == id; });
  }
  void set_condition(Breakpoint& breakpoint, std::string_view condition) const;

 private:
  Process& current() const { return timeline_->current(); }
  StepRequest request_for_focus() const;
  Stop finish_inlined(Direction direction, StepRequest request, const LineTable& table, const LineTable::Row& row);
  Stop move(Direction direction, const std::optional<StepRequest>& request, std::vector<Breakpoint>& breakpoints);
  Stop move_forward(const MonitorFactory& monitor, bool is_step, std::vector<Breakpoint>& breakpoints);
  Stop move_backward(const MonitorFactory& monitor, bool is_step);
  Stop rewind();
  void return_to_culprit(const Hit& hit);
  size_t reports_made() const;
  void focus_on_running();
  void stop_in(ThreadId thread, std::optional<uint32_t> inlined, bool shows_all);
  bool is_at_stop(Frame top) const { return stop_.frame.instruction == top.instruction; }

  Target target_;
  Timeline::Print print_;
  bool is_sanitizing_;
  Places places_;
  LineTables tables_;
  std::unique_ptr<Timeline> timeline_;
  Shape shape_;
  Focus focus_;
  /// The innermost frame that the last stop shows, for all threads at its instruction.
  struct {
    Frame frame = {};
    bool is_chosen = false;  ///< A step or a breakpoint asked for it, so it has the focus even if it is the toolkit's.
  } stop_;
  std::vector<Breakpoint> breakpoints_;
  uint32_t last_id_ = 0;
  bool is_fresh_ = true;      ///< Nothing has stopped at the first instruction, so a breakpoint there still will.
  size_t reports_shown_ = 0;  ///< Resuming from an instruction does not stop for its report again.
  bool met_finding_ = false;
  bool met_unimplemented_ = false;
};

}  // namespace ptxrun::debug
