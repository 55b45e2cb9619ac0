#include "debug/stopper.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "debug/inspect/thread_groups.h"
#include "debug/locations.h"
#include "support/errors.h"

namespace ptxrun::debug {

Stopper::Stopper(Inferior& inferior, std::vector<Breakpoint> breakpoints, std::optional<StepRequest> request,
                 ThreadId focus, size_t reports_shown, const LineTables* tables, Places places)
    : inferior_(inferior),
      breakpoints_(std::move(breakpoints)),
      request_(std::move(request)),
      focus_(focus),
      reports_shown_(reports_shown),
      tables_(*tables),
      places_(std::move(places)) {
  std::multimap<const ir::Instruction*, Trigger> by_instruction;
  for (Breakpoint& breakpoint : breakpoints_) {
    if (!breakpoint.enabled) continue;
    ActiveBreakpoint& active = active_.emplace_back(ActiveBreakpoint{breakpoint});
    if (!breakpoint.condition.empty()) active.condition.emplace(breakpoint.condition);
    std::set<const ir::Instruction*> seen;
    for (const Frame& frame : breakpoint.locations) {
      if (seen.insert(frame.instruction).second)
        by_instruction.emplace(frame.instruction, Trigger{&active, frame.inlined});
    }
    if (breakpoint.kind == Breakpoint::Kind::kCode) continue;
    active.watcher.emplace(inferior, breakpoint);
    watchpoints_.push_back(&active);
  }
  triggers_by_site_.resize(inferior.grid->config.kernel.sites.size());
  for (const machine::Site& site : inferior.grid->config.kernel.sites) {
    for (auto [each, end] = by_instruction.equal_range(site.instruction); each != end; ++each)
      triggers_by_site_[site.number].push_back(each->second);
  }
  if (request_) {
    machine::Block* const block = inferior.find(request_->thread.block);
    has_moved_ = block == nullptr || group_of(*block, request_->thread.thread).state == ThreadGroup::State::kBlocked;
    if (request_->granularity == Granularity::kSourceLine) line_step_.emplace(tables_, *request_);
  }
}

void Stopper::on_tick() {
  if (!is_backward() && (inferior_.fault || inferior_.reports->size() > reports_shown_)) return report_failure();
  for (ActiveBreakpoint* active : watchpoints_) check_watchpoint(*active);
  has_new_results_ = false;
  if (inferior_.site != nullptr) {
    for (const Trigger trigger : triggers_by_site_[inferior_.site->number]) check_breakpoint(trigger);
  }
  if (request_) check_step();
  if (inferior_.has_ended && !found) offer({inferior_.tick, inferior_.last_to_exit, {StopReason::kEnd}});
}

void Stopper::report_failure() {
  const std::vector<sanitize::Report>& reports = *inferior_.reports;
  if (reports.size() > reports_shown_) {
    Stop stop{StopReason::kReport};
    for (size_t i = reports_shown_; i < reports.size(); ++i) stop.message += to_string(reports[i]);
    const sanitize::Report::Side& culprit = reports[reports_shown_].sides.front();
    found = hit_caused_by(std::move(stop), culprit.block, culprit.thread, culprit.frame);
  } else {
    const std::optional<Fault>& fault = inferior_.fault;
    found = hit_caused_by({StopReason::kFault, to_string(*fault)}, fault->block, fault->thread, fault->stack.front());
  }
}

Hit Stopper::hit_caused_by(Stop stop, Dim3 block, Dim3 thread, const Fault::Frame& frame) const {
  Hit hit{inferior_.tick,
          {inferior_.grid->config.blocks.index_of(block),
           static_cast<uint32_t>(inferior_.grid->config.threads.index_of(thread))},
          std::move(stop)};
  for (const machine::Site& site : inferior_.grid->config.kernel.sites) {
    const Frame each{site.code->function, site.instruction};
    if (ptx_line(each) == Line{frame.file, frame.line} &&
        machine::frame_at(*each.function, each.instruction).instruction == frame.instruction)
      hit.culprits.push_back(each);
  }
  return hit;
}

void Stopper::check_step() {
  const StepRequest& request = *request_;
  if (has_exited_ && inferior_.site != nullptr) {
    const std::string message = fmt::format("[{} has exited]\n", inferior_.shape().name_of(request.thread));
    return offer({inferior_.tick, inferior_.thread_to_show(focus_), {StopReason::kExit, message}});
  }
  if (!inferior_.is_about_to_run(request.thread) || !(has_moved_ || is_backward())) return;
  if (const std::optional<uint32_t> inlined = end_of_step()) {
    offer({.tick = inferior_.tick,
           .thread = request.thread,
           .stop = {.message = result_, .has_return_value = !result_.empty()},
           .inlined = inlined});
  }
}

/// The frame that the step ends in, if it ends here.
std::optional<uint32_t> Stopper::end_of_step() {
  const StepRequest& request = *request_;
  Frame frame = inferior_.frame();
  const uint32_t depth = inferior_.depth();
  if (line_step_) return line_step_->end_at(frame, depth, is_backward() ? Direction::kBackward : Direction::kForward);
  const bool is_in_reach = depth <= request.depth || request.calls == Calls::kStepInto;
  const auto location = std::ranges::find(request.locations, frame.instruction, &Frame::instruction);
  if (is_in_reach && location != request.locations.end()) return location->inlined;
  const auto ends_step = [&] {
    if (!request.granularity || !is_in_reach) return false;
    if (request.only_later_lines && frame.instruction <= request.start.instruction) return false;
    return begins_step(frame, *request.granularity);
  };
  if (depth >= request.depth && !ends_step()) return std::nullopt;
  if (places_.steps_by_source) {
    const LineTable& table = tables_.of(*frame.function);
    frame.inlined = table.calls_entered_at(table.index_of(frame));
  }
  return own_frame(frame).inlined;
}

void Stopper::check_breakpoint(Trigger trigger) {
  ActiveBreakpoint& active = *trigger.active;
  const uint64_t block = inferior_.index_of(*inferior_.block);
  if (active.breakpoint.only.block.value_or(block) != block) return;
  std::optional<ThreadId> chosen;
  if (inferior_.is_about_to_run(focus_) && admits(active, focus_, trigger.inlined)) chosen = focus_;
  inferior_.running().for_each([&](uint32_t thread) {
    if (!chosen && admits(active, {block, thread}, trigger.inlined)) chosen = {block, thread};
  });
  if (!chosen || !counts(active.breakpoint)) return;
  offer({.tick = inferior_.tick,
         .thread = *chosen,
         .stop = {StopReason::kBreakpoint,
                  std::exchange(active.error, {}),
                  {active.breakpoint.id},
                  active.breakpoint.title()},
         .inlined = trigger.inlined});
}

void Stopper::check_watchpoint(ActiveBreakpoint& active) {
  std::optional<Watcher::Change> change =
      active.watcher->take_change(has_new_results_, [&](ThreadId thread) { return admits(active, thread); });
  if (!change || !counts(active.breakpoint)) return;
  auto& [execution, part, old_value, new_value, is_read] = *change;
  if (is_backward()) std::swap(old_value, new_value);
  std::string message =
      std::exchange(active.error, {}) + fmt::format("{}: {}{}\n", active.breakpoint.title(), active.breakpoint.text,
                                                    part.empty() ? "" : " (" + part + ")");
  message += old_value == new_value ? fmt::format("Value = {}\n", new_value)
                                    : fmt::format("Old value = {}\nNew value = {}\n", old_value, new_value);
  message += fmt::format("{} by {}{}\n", is_read ? "Read" : "Written", inferior_.shape().name_of(execution.thread),
                         execution.frame.function != nullptr ? " at " + describe(execution) : "");
  // Going backward, the stop is before the access.
  offer({is_backward() ? execution.tick : inferior_.tick,
         execution.thread,
         {StopReason::kWatchpoint, message, {active.breakpoint.id}}});
}

/// The toolkit's functions are real calls under -G, and the thread is then still in the user's call of one.
std::string Stopper::describe(const Watcher::Execution& execution) {
  const Frame frame = own_frame(execution.frame);
  if (!places_.shows_source() || is_own(frame)) return places_.quote(frame);
  const machine::Position position = inferior_.view({execution.thread}).position;
  return places_.quote(position.activation != nullptr ? own_frame(position) : frame);
}

bool Stopper::admits(ActiveBreakpoint& active, ThreadId thread, uint32_t inlined) {
  const auto& [block, warp, lane, number] = active.breakpoint.only;
  const auto rules_out = [](const auto& wanted, uint64_t actual) { return wanted && *wanted != actual; };
  if (rules_out(block, thread.block) || rules_out(number, thread.thread) ||
      rules_out(warp, thread.thread / kWarpSize) || rules_out(lane, thread.thread % kWarpSize))
    return false;
  if (!active.condition) return true;
  try {
    ThreadView view = active.watcher ? inferior_.view({thread}) : inferior_.view_here(*inferior_.block, thread.thread);
    view.inlined = inlined;
    return active.condition->holds(view);
  } catch (const BadInput& error) {
    active.error = fmt::format("The condition of breakpoint {} failed: {}\n", active.breakpoint.id, error.what());
    return true;
  }
}

bool Stopper::counts(Breakpoint& breakpoint) const {
  if (is_backward()) return true;
  ++breakpoint.hits;
  if (breakpoint.ignore == 0) return true;
  --breakpoint.ignore;
  return false;
}

void Stopper::offer(Hit hit) {
  if (hit.tick >= horizon || (found && found->tick > hit.tick)) return;
  if (found && found->tick == hit.tick) {
    if (hit.stop.reason <= found->stop.reason) std::swap(hit, *found);
    const Stop& lesser = found->stop;
    if (hit.stop.message.empty()) hit.stop.has_return_value = lesser.has_return_value;
    hit.stop.message += lesser.message;
    hit.stop.breakpoints.insert(hit.stop.breakpoints.end(), lesser.breakpoints.begin(), lesser.breakpoints.end());
    if (hit.stop.title.empty() && hit.thread == found->thread) {
      hit.stop.title = lesser.title;
    } else if (!lesser.title.empty()) {
      hit.stop.message +=
          fmt::format("[{} is hit too, by {}]\n", lesser.title, inferior_.shape().name_of(found->thread));
    }
  }
  found = std::move(hit);
}

void Stopper::on_edit() {
  for (ActiveBreakpoint* active : watchpoints_) active->watcher->refresh();
}

void Stopper::on_block_start(machine::Block& block) {
  // This hit ends a search backward, since the thread did not exist any earlier.
  if (is_backward() && request_ && request_->thread.block == inferior_.index_of(block))
    offer({inferior_.tick, request_->thread, {StopReason::kStart}});
}

void Stopper::before(const machine::Site& /*site*/, const machine::Step& step) {
  if (request_ && !has_moved_) has_moved_ = inferior_.is_about_to_run(request_->thread);
  for (ActiveBreakpoint* active : watchpoints_) active->watcher->before(step);
}

void Stopper::after(const machine::Site& /*site*/, const machine::Step& step) {
  for (ActiveBreakpoint* active : watchpoints_) active->watcher->after(step);
}

void Stopper::on_access(const machine::Site& /*site*/, const machine::Step& step, const machine::WarpAccess& access) {
  for (ActiveBreakpoint* active : watchpoints_) active->watcher->on_access(step, access);
}

void Stopper::on_copy(const machine::Site& /*site*/, const machine::Step& step, const machine::AsyncCopy& copy) {
  for (ActiveBreakpoint* active : watchpoints_) active->watcher->on_copy(step, copy);
}

void Stopper::on_tensor_access(const machine::Site& site, const machine::Step& step,
                               const machine::TensorAccess& access) {
  for (ActiveBreakpoint* active : watchpoints_) active->watcher->on_tensor_access(*site.instruction, step, access);
}

void Stopper::on_return(const machine::Step& step, const machine::CallSite& /*call_site*/) {
  has_new_results_ = true;
  const machine::Activation& callee = *step.block.here().activation;
  if (!request_ || !request_->shows_result || callee.depth != request_->depth ||
      !inferior_.holds(step.block, step.threads, request_->thread))
    return;
  const ThreadView view = inferior_.view_here(step.block, request_->thread.thread);
  result_ += print_results(view);
}

void Stopper::on_exit(machine::Block& block, const machine::ThreadSet& threads) {
  has_exited_ |= request_ && !is_backward() && inferior_.holds(block, threads, request_->thread);
}

}  // namespace ptxrun::debug
