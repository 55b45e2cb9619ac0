#include "debug/session.h"

#include <fmt/format.h>

#include <algorithm>

#include "debug/inspect/memory.h"
#include "debug/inspect/standings.h"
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
      shape_(query([](Scene& scene) { return scene.shape(); })) {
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

Stop Session::start() {
  restart();
  is_fresh_ = false;
  return {StopReason::kStart};
}

Stop Session::resume(Way way) {
  if (way == Way::kBackward && std::ranges::none_of(breakpoints_, &Breakpoint::enabled)) return rewind();
  return move(way, std::nullopt, breakpoints_);
}

Stop Session::step(Way way, Stride stride, Calls calls) {
  Errand errand = errand_for_focus();
  const bool lacks_source = stride == Stride::kSourceLine && !source_line(errand.start);
  errand.stride = lacks_source ? Stride::kPtxLine : stride;
  errand.calls = calls;
  return move(way, errand, breakpoints_);
}

Stop Session::finish(Way way) {
  Errand errand = errand_for_focus();
  if (errand.depth == 0) throw BadInput("'finish' has no meaning in the outermost frame");
  errand.shows_result = way == Way::kForward;
  return move(way, errand, breakpoints_);
}

Stop Session::advance_to(std::vector<Frame> places, Calls calls) {
  Errand errand = errand_for_focus();
  errand.calls = calls;
  errand.only_later_lines = places.empty();
  if (places.empty()) errand.stride = Stride::kPtxLine;
  errand.places = std::move(places);
  return move(Way::kForward, errand, breakpoints_);
}

Stop Session::run_to_end() {
  restart();
  std::vector<Breakpoint> none;
  return move(Way::kForward, std::nullopt, none);
}

Stop Session::reach(std::vector<Frame> places, ThreadId thread, uint64_t execution) {
  restart();
  std::vector<Breakpoint> one = {
      {.places = std::move(places), .only = {.block = thread.block, .thread = thread.thread}, .ignore = execution - 1}};
  Stop stop = move(Way::kForward, std::nullopt, one);
  return stop.reason == StopReason::kBreakpoint ? Stop{StopReason::kStep} : stop;
}

Stop Session::go_to(const Hit& hit) {
  timeline_->go_to(hit.tick);
  focus_ = {hit.thread};
  is_fresh_ = false;
  reports_shown_ = reports_made();
  return hit.stop;
}

std::optional<Stop> Session::visit(ThreadId thread) {
  if (std::ranges::count(resident_blocks(), thread.block) != 0) {
    focus_ = {thread};
    return std::nullopt;
  }
  const bool has_run = query(
      [](Scene& scene, uint64_t block) { return block < scene.started.size() && scene.started[block]; }, thread.block);
  const Errand last_instruction{thread, 0, Stride::kInstruction, Calls::kEnter};
  Errand errand = last_instruction;
  if (const std::vector<Frame> stack = backtrace(focus_.thread); !stack.empty())
    errand = {.thread = thread, .calls = Calls::kEnter, .places = {stack.front()}};

  std::vector<Breakpoint> none;
  Stop stop = move(has_run ? Way::kBackward : Way::kForward, errand, none);
  if (stop.reason == StopReason::kStart || stop.reason == StopReason::kExit || stop.reason == StopReason::kEnd)
    stop = move(Way::kBackward, last_instruction, none);
  if (stop.reason == StopReason::kStep) {
    stop.message = fmt::format("[Block {} {}]\n", coordinates(shape_.blocks.position_of(thread.block)),
                               has_run ? "had finished, so this is earlier" : "had not started, so this is later");
  }
  return stop;
}

std::vector<uint64_t> Session::resident_blocks() const {
  return query([](Scene& scene) {
    std::vector<uint64_t> blocks;
    for (const machine::Cluster* cluster : scene.grid->resident) {
      for (const machine::Block& block : cluster->blocks) blocks.push_back(scene.index_of(block));
    }
    return blocks;
  });
}

std::vector<Frame> Session::backtrace(ThreadId thread) const {
  return ask({thread}, [](const Viewpoint& view) {
    std::vector<Frame> frames;
    for (const machine::Position position : call_stack(view.position)) frames.push_back(frame_of(position));
    return frames;
  });
}

Frame Session::here() const {
  const std::vector<Frame> stack = backtrace(focus_.thread);
  if (focus_.frame < stack.size()) return stack[focus_.frame];
  return {shape_.kernel, shape_.kernel->body.empty() ? nullptr : &shape_.kernel->body.front()};
}

std::string Session::assign(Focus focus, const std::string& assignment, std::optional<Format> printed_as) {
  const auto make = [](Scene& scene, Focus from, const std::string& text, const std::optional<Format>& how) {
    const Viewpoint view = scene.view(from);
    const Expression expression(text);
    Assignment made;
    for (const Place& place : expression.places_assigned(view))
      made.edits.push_back({scene.tick, scene.cell_of(view, place), {}});
    const Value value = expression.assign(view);
    made.value = format(view, value, how.value_or(Format()));
    if (how) {
      scene.symbols.history.push_back(snapshot(view, value));
      made.value.insert(0, fmt::format("${} = ", scene.symbols.history.size()));
    }
    for (Edit& edit : made.edits) edit.bytes = scene.read(edit.cell);
    return made;
  };
  const Assignment made = query(make, focus, assignment, printed_as);
  if (!made.edits.empty()) timeline_->record(made.edits);
  return made.value;
}

Errand Session::errand_for_focus() const {
  const std::vector<Frame> stack = backtrace(focus_.thread);
  if (stack.empty()) return {focus_.thread};
  return {.thread = focus_.thread,
          .depth = static_cast<uint32_t>(stack.size() - 1 - focus_.frame),
          .start = stack[focus_.frame]};
}

Stop Session::move(Way way, const std::optional<Errand>& errand, std::vector<Breakpoint>& breakpoints) try {
  if (way == Way::kForward && errand && errand->thread == focus_.thread && !has_ended() &&
      backtrace(focus_.thread).empty())
    throw BadInput("this thread has exited; choose another, or continue");
  const MonitorFactory monitor = monitor_of<Stopper>(breakpoints, errand, focus_.thread, reports_shown_);
  Stop stop = way == Way::kForward ? move_forward(monitor, errand.has_value(), breakpoints)
                                   : move_backward(monitor, errand.has_value());
  std::erase_if(breakpoints, [&](const Breakpoint& each) {
    return each.temporary && std::ranges::count(stop.breakpoints, each.id) != 0;
  });
  return stop;
} catch (const Interrupted&) {
  return {StopReason::kInterrupt};
}

Stop Session::move_forward(const MonitorFactory& monitor, bool is_errand, std::vector<Breakpoint>& breakpoints) {
  const bool counting_now = has_ended() || (std::exchange(is_fresh_, false) && !is_errand);
  const std::optional<Hit> hit = timeline_->advance(monitor, counting_now);
  breakpoints = present().call([](Worker& worker) { return static_cast<Stopper&>(worker.goal()).breakpoints(); });
  if (!hit) {
    focus_on_running();
    return {StopReason::kInterrupt};
  }
  focus_ = {hit->thread};
  if (hit->stop.reason == StopReason::kReport || hit->stop.reason == StopReason::kFault) return_to_blame(*hit);
  return hit->stop;
}

/// Trouble shows during its instruction, or later. Before it, the registers are whole and `set` can still avert it.
void Session::return_to_blame(const Hit& hit) {
  reports_shown_ = std::max(reports_shown_, reports_made());
  const std::optional<FaultKind> fault = hit.stop.reason == StopReason::kReport
                                             ? std::nullopt
                                             : query([](Scene& scene) { return std::optional(scene.fault->kind); });
  (fault == FaultKind::kUnimplemented ? met_unimplemented_ : met_finding_) = true;
  if (fault == FaultKind::kDeadlock || hit.blamed.empty()) return;
  // A check that looks before an instruction has made its report by the time of the tick.
  const auto is_about_to_run = [](Scene& scene, ThreadId thread, const std::vector<Frame>& blamed) {
    return scene.is_about_to_run(thread) && std::ranges::count(blamed, scene.frame()) != 0;
  };
  if (query(is_about_to_run, hit.thread, hit.blamed)) return;
  const Errand errand{.thread = hit.thread, .calls = Calls::kEnter, .places = hit.blamed};
  const MonitorFactory monitor = monitor_of<Stopper>(std::vector<Breakpoint>(), errand, hit.thread, size_t{0});
  const std::optional<Hit> guilty = timeline_->search_back(monitor, timeline_->now());
  if (guilty && guilty->stop.reason == StopReason::kStep) timeline_->go_to(guilty->tick);
}

Stop Session::move_backward(const MonitorFactory& monitor, bool is_errand) {
  const std::optional<Hit> hit = timeline_->search_back(monitor, timeline_->now());
  if (hit && hit->stop.reason != StopReason::kStart) return go_to(*hit);
  return is_errand ? Stop{StopReason::kStart, std::string(kNoHistory)} : rewind();
}

Stop Session::rewind() {
  go_to({kFirstTick, focus_.thread, {}});
  focus_on_running();
  return {StopReason::kStart, std::string(kNoHistory)};
}

size_t Session::reports_made() const {
  return query([](Scene& scene) { return scene.reports->size(); });
}

void Session::focus_on_running() {
  focus_ = {query([](Scene& scene, ThreadId preferred) { return scene.thread_to_show(preferred); }, focus_.thread)};
}

}  // namespace ptxrun::debug
