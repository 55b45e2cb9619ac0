// Turns the user's moves into runs and searches on the timeline. The session holds no state of the machine, but asks
// the current process. A move that ends at a hit puts the focus on the thread that made it.
#include "debug/session.h"

#include <fmt/format.h>

#include <algorithm>

#include "debug/inspect/memory.h"
#include "debug/stopper.h"
#include "interp/machine/cluster.h"

namespace ptxrun::debug {
namespace {

constexpr std::string_view kNoHistory = "No more reverse-execution history.\n";

struct Assignment {
  std::vector<Edit> edits;
  std::string value;
};
PTXRUN_WIRE_MEMBERS(Assignment, edits, value)

}  // namespace

Session::Session(Target target, bool sanitize, Timeline::Print print)
    : target_(std::move(target)),
      print_(std::move(print)),
      is_sanitizing_(sanitize),
      timeline_(std::make_unique<Timeline>(target_, sanitize, print_)),
      shape_(query([](Inferior& inferior) { return inferior.shape(); })) {
  const std::string_view ptx = shape_.kernel->module->source->name();
  places_.steps_by_source = ptx.starts_with('<') && tables_.of(*shape_.kernel).has_lines();
  places_.hides_ptx = places_.steps_by_source && !shows_ptx(ptx);
  focus_on_running();
}

void Session::set_sanitizing(bool wanted) {
  if (wanted == is_sanitizing_) return;
  auto other = std::make_unique<Timeline>(target_, wanted, print_);
  other->catch_up_with(*timeline_);
  timeline_ = std::move(other);
  is_sanitizing_ = wanted;
  reports_shown_ = is_fresh_ ? 0 : reports_made();
}

Stop Session::restart() {
  timeline_->restart();
  is_fresh_ = true;
  reports_shown_ = 0;
  for (Breakpoint& breakpoint : breakpoints_) breakpoint.hits = 0;
  focus_ = {};
  focus_on_running();
  return {StopReason::kStart};
}

Stop Session::start(Granularity granularity) {
  restart();
  is_fresh_ = false;
  if (granularity != Granularity::kSourceLine) return {StopReason::kStart};
  const LineTable& table = tables_.of(*shape_.kernel);
  if (table.body_start() == 0) return {StopReason::kStart};
  std::vector<Breakpoint> none;
  const StepRequest request{.thread = focus_.thread, .locations = {table.frame_at(table.body_start(), 0)}};
  Stop stop = move(Direction::kForward, request, none);
  return stop.reason == StopReason::kStep ? Stop{StopReason::kStart} : stop;
}

Stop Session::resume(Direction direction) {
  if (direction == Direction::kBackward && std::ranges::none_of(breakpoints_, &Breakpoint::enabled)) return rewind();
  return move(direction, std::nullopt, breakpoints_);
}

Stop Session::step(Direction direction, Granularity granularity, Calls calls) {
  StepRequest request = request_for_focus();
  request.granularity = granularity;
  request.calls = calls;
  if (granularity != Granularity::kSourceLine) return move(direction, request, breakpoints_);
  const LineTable& table = tables_.of(request.start.function != nullptr ? *request.start.function : *shape_.kernel);
  // With no PTX to show, a step leaves a function that has no lines.
  if (!table.has_lines() && !shows_source()) request.granularity = Granularity::kPtxLine;
  if (table.has_lines() && request.start.function != nullptr && number_in(stack_of(focus_.thread)) == 0 &&
      (direction == Direction::kBackward || calls == Calls::kStepInto)) {
    if (const std::optional<Frame> frame = step_in_place(table, request.start, direction)) {
      stop_in(focus_.thread, frame->inlined, false);
      return {};
    }
  }
  return move(direction, request, breakpoints_);
}

Stop Session::finish(Direction direction) {
  StepRequest request = request_for_focus();
  if (places_.steps_by_source && request.start.function != nullptr) {
    const LineTable& table = tables_.of(*request.start.function);
    if (const LineTable::Row* const row = table.row_of(request.start); row != nullptr && row->level > 0)
      return finish_inlined(direction, std::move(request), table, *row);
  }
  if (request.depth == 0) throw BadInput("'finish' has no meaning in the outermost frame");
  request.shows_result = direction == Direction::kForward;
  return move(direction, request, breakpoints_);
}

Stop Session::finish_inlined(Direction direction, StepRequest request, const LineTable& table,
                             const LineTable::Row& row) {
  if (direction == Direction::kForward) {
    request.granularity = Granularity::kSourceLine;
    request.leaves_start = true;
    return move(direction, request, breakpoints_);
  }
  for (const uint32_t index : table.starts_of_call(row)) {
    request.locations.push_back(table.frame_at(index, row.level - 1));
    if (focus_.frame != 0 || index != table.index_of(request.start)) continue;
    stop_in(focus_.thread, request.locations.back().inlined, false);
    return {};
  }
  return move(direction, request, breakpoints_);
}

Stop Session::advance_to(std::vector<Frame> locations, Calls calls) {
  StepRequest request = request_for_focus();
  request.calls = calls;
  request.only_later_lines = locations.empty();
  const bool has_lines = request.start.function != nullptr && source_line(request.start);
  if (locations.empty()) request.granularity = has_lines ? places_.granularity() : Granularity::kPtxLine;
  request.locations = std::move(locations);
  return move(Direction::kForward, request, breakpoints_);
}

Stop Session::run_to_end() {
  restart();
  std::vector<Breakpoint> none;
  return move(Direction::kForward, std::nullopt, none);
}

Stop Session::reach(std::vector<Frame> locations, ThreadId thread, uint64_t execution) {
  restart();
  std::vector<Breakpoint> one = {{.locations = std::move(locations),
                                  .only = {.block = thread.block, .thread = thread.thread},
                                  .ignore = execution - 1}};
  Stop stop = move(Direction::kForward, std::nullopt, one);
  return stop.reason == StopReason::kBreakpoint ? Stop{StopReason::kStep} : stop;
}

Stop Session::go_to(const Hit& hit) {
  timeline_->go_to(hit.tick);
  stop_in(hit.thread, hit.inlined, true);
  is_fresh_ = false;
  reports_shown_ = reports_made();
  return hit.stop;
}

std::optional<Stop> Session::switch_to(ThreadId thread) {
  if (std::ranges::count(resident_blocks(), thread.block) != 0) {
    focus_ = focus_on(thread);
    return std::nullopt;
  }
  const bool has_run = query(
      [](Inferior& inferior, uint64_t block) { return block < inferior.started.size() && inferior.started[block]; },
      thread.block);
  const StepRequest last_instruction{thread, 0, Granularity::kInstruction, Calls::kStepInto};
  StepRequest request = last_instruction;
  if (const std::vector<StackFrame> stack = stack_of(focus_.thread); !stack.empty())
    request = {.thread = thread, .calls = Calls::kStepInto, .locations = {stack.front().frame}};

  std::vector<Breakpoint> none;
  Stop stop = move(has_run ? Direction::kBackward : Direction::kForward, request, none);
  if (stop.reason == StopReason::kStart || stop.reason == StopReason::kExit || stop.reason == StopReason::kEnd)
    stop = move(Direction::kBackward, last_instruction, none);
  if (stop.reason == StopReason::kStep) {
    stop_.is_chosen = stop_.is_chosen && is_own(stop_.frame);
    focus_ = focus_on(thread);
    stop.message = fmt::format("[Block {} {}]\n", coordinates(shape_.blocks.position_of(thread.block)),
                               has_run ? "had finished, so this is earlier" : "had not started, so this is later");
  }
  return stop;
}

std::vector<uint64_t> Session::resident_blocks() const {
  return query([](Inferior& inferior) {
    std::vector<uint64_t> blocks;
    for (const machine::Cluster* cluster : inferior.grid->resident) {
      for (const machine::Block& block : cluster->blocks) blocks.push_back(inferior.index_of(block));
    }
    return blocks;
  });
}

std::string Session::assign(Focus focus, const std::string& assignment, std::optional<Format> printed_as) {
  const auto make = [](Inferior& inferior, Focus from, const std::string& text, const std::optional<Format>& how) {
    const ThreadView view = inferior.view(from);
    const Expression expression(text);
    Assignment made;
    for (const Lvalue& lvalue : expression.lvalues_assigned(view))
      made.edits.push_back({inferior.tick, inferior.cell_of(view, lvalue), {}});
    const Value value = expression.assign(view);
    made.value = format(view, value, how.value_or(Format()));
    if (how) {
      inferior.symbols.history.push_back(snapshot(view, value));
      made.value.insert(0, fmt::format("${} = ", inferior.symbols.history.size()));
    }
    for (Edit& edit : made.edits) edit.bytes = inferior.read(edit.cell);
    return made;
  };
  const Assignment made = query(make, focus, assignment, printed_as);
  if (!made.edits.empty()) timeline_->record(made.edits);
  return made.value;
}

StepRequest Session::request_for_focus() const {
  const std::vector<Frame> stack = backtrace(focus_.thread);
  if (stack.empty()) return {focus_.thread};
  return {.thread = focus_.thread,
          .depth = static_cast<uint32_t>(stack.size() - 1 - focus_.frame),
          .start = {stack[focus_.frame].function, stack[focus_.frame].instruction, focus_.inlined}};
}

Stop Session::move(Direction direction, const std::optional<StepRequest>& request,
                   std::vector<Breakpoint>& breakpoints) try {
  if (direction == Direction::kForward && request && request->thread == focus_.thread && !has_ended() &&
      backtrace(focus_.thread).empty())
    throw BadInput("this thread has exited; choose another, or continue");
  const MonitorFactory monitor =
      monitor_of<Stopper>(breakpoints, request, focus_.thread, reports_shown_, &tables_, places_);
  Stop stop = direction == Direction::kForward ? move_forward(monitor, request.has_value(), breakpoints)
                                               : move_backward(monitor, request.has_value());
  std::erase_if(breakpoints, [&](const Breakpoint& each) {
    return each.temporary && std::ranges::count(stop.breakpoints, each.id) != 0;
  });
  return stop;
} catch (const Interrupted&) {
  return {StopReason::kInterrupt};
}

Stop Session::move_forward(const MonitorFactory& monitor, bool is_step, std::vector<Breakpoint>& breakpoints) {
  const bool counting_now = has_ended() || (std::exchange(is_fresh_, false) && !is_step);
  const std::optional<Hit> hit = timeline_->advance(monitor, counting_now);
  breakpoints = current().call([](Stub& stub) { return static_cast<Stopper&>(stub.monitor()).breakpoints(); });
  if (!hit) {
    focus_on_running();
    return {StopReason::kInterrupt};
  }
  const bool has_culprit = hit->stop.reason == StopReason::kReport || hit->stop.reason == StopReason::kFault;
  focus_ = {hit->thread};
  if (has_culprit) return_to_culprit(*hit);
  stop_in(hit->thread, hit->inlined, has_culprit);
  return hit->stop;
}

/// A fault or a report shows during its instruction, or later. This goes back to just before that instruction, where
/// its operands are intact and `set` can still avert it.
void Session::return_to_culprit(const Hit& hit) {
  reports_shown_ = std::max(reports_shown_, reports_made());
  const std::optional<FaultKind> fault =
      hit.stop.reason == StopReason::kReport
          ? std::nullopt
          : query([](Inferior& inferior) { return std::optional(inferior.fault->kind); });
  (fault == FaultKind::kUnimplemented ? met_unimplemented_ : met_finding_) = true;
  if (fault == FaultKind::kDeadlock || hit.culprits.empty()) return;
  // Some checks report just before the instruction runs, and then the process is at the right tick already.
  const auto is_about_to_run = [](Inferior& inferior, ThreadId thread, const std::vector<Frame>& culprits) {
    return inferior.is_about_to_run(thread) && std::ranges::count(culprits, inferior.frame()) != 0;
  };
  if (query(is_about_to_run, hit.thread, hit.culprits)) return;
  const StepRequest request{.thread = hit.thread, .calls = Calls::kStepInto, .locations = hit.culprits};
  const MonitorFactory monitor =
      monitor_of<Stopper>(std::vector<Breakpoint>(), request, hit.thread, size_t{0}, &tables_, places_);
  const std::optional<Hit> culprit = timeline_->search_back(monitor, timeline_->now());
  if (culprit && culprit->stop.reason == StopReason::kStep) timeline_->go_to(culprit->tick);
}

Stop Session::move_backward(const MonitorFactory& monitor, bool is_step) {
  const std::optional<Hit> hit = timeline_->search_back(monitor, timeline_->now());
  if (hit && hit->stop.reason != StopReason::kStart) return go_to(*hit);
  return is_step ? Stop{StopReason::kStart, std::string(kNoHistory)} : rewind();
}

Stop Session::rewind() {
  go_to({kFirstTick, focus_.thread, {}});
  focus_on_running();
  return {StopReason::kStart, std::string(kNoHistory)};
}

size_t Session::reports_made() const {
  return query([](Inferior& inferior) { return inferior.reports->size(); });
}

void Session::focus_on_running() {
  const auto running = [](Inferior& inferior, ThreadId preferred) { return inferior.thread_to_show(preferred); };
  stop_in(query(running, focus_.thread), std::nullopt, false);
}

}  // namespace ptxrun::debug
