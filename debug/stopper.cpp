#include "debug/stopper.h"

#include <fmt/format.h>

#include <algorithm>

#include "debug/inspect/standings.h"
#include "debug/locations.h"
#include "support/errors.h"

namespace ptxrun::debug {

Stopper::Stopper(Scene& scene, std::vector<Breakpoint> breakpoints, std::optional<Errand> errand, ThreadId focus,
                 size_t reports_shown)
    : scene_(scene),
      breakpoints_(std::move(breakpoints)),
      errand_(std::move(errand)),
      focus_(focus),
      reports_shown_(reports_shown) {
  std::multimap<const ir::Instruction*, Trap*> by_instruction;
  for (Breakpoint& breakpoint : breakpoints_) {
    if (!breakpoint.enabled) continue;
    Trap& trap = traps_.emplace_back(Trap{breakpoint});
    if (!breakpoint.condition.empty()) trap.condition.emplace(breakpoint.condition);
    for (const Frame& place : breakpoint.places) by_instruction.emplace(place.instruction, &trap);
    if (breakpoint.kind == Breakpoint::Kind::kCode) continue;
    trap.watcher.emplace(scene, breakpoint);
    watchpoints_.push_back(&trap);
  }
  traps_by_site_.resize(scene.grid->config.kernel.sites.size());
  for (const machine::Site& site : scene.grid->config.kernel.sites) {
    for (auto [each, end] = by_instruction.equal_range(site.instruction); each != end; ++each)
      traps_by_site_[site.number].push_back(each->second);
  }
  if (errand_) {
    machine::Block* const block = scene.find(errand_->thread.block);
    has_moved_ = block == nullptr || standing_of(*block, errand_->thread.thread).state == Standing::State::kBlocked;
  }
}

void Stopper::look() {
  if (!is_backward() && (scene_.fault || scene_.reports->size() > reports_shown_)) return report_trouble();
  for (Trap* trap : watchpoints_) look_at_watchpoint(*trap);
  has_new_results_ = false;
  if (scene_.site != nullptr) {
    for (Trap* trap : traps_by_site_[scene_.site->number]) look_at_breakpoint(*trap);
  }
  if (errand_) look_at_errand();
  if (scene_.has_ended && !found) offer({scene_.tick, scene_.last_to_exit, {StopReason::kEnd}});
}

void Stopper::report_trouble() {
  const std::vector<sanitize::Report>& reports = *scene_.reports;
  if (reports.size() > reports_shown_) {
    Stop stop{StopReason::kReport};
    for (size_t i = reports_shown_; i < reports.size(); ++i) stop.message += to_string(reports[i]);
    const sanitize::Report::Side& guilty = reports[reports_shown_].sides.front();
    found = blaming(std::move(stop), guilty.block, guilty.thread, guilty.frame);
  } else {
    const std::optional<Fault>& fault = scene_.fault;
    found = blaming({StopReason::kFault, to_string(*fault)}, fault->block, fault->thread, fault->stack.front());
  }
}

Hit Stopper::blaming(Stop stop, Dim3 block, Dim3 thread, const Fault::Frame& frame) const {
  Hit hit{
      scene_.tick,
      {scene_.grid->config.blocks.index_of(block), static_cast<uint32_t>(scene_.grid->config.threads.index_of(thread))},
      std::move(stop)};
  for (const machine::Site& site : scene_.grid->config.kernel.sites) {
    const Frame each{site.code->function, site.instruction};
    if (ptx_line(each) == Line{frame.file, frame.line} &&
        machine::frame_at(*each.function, each.instruction).instruction == frame.instruction)
      hit.blamed.push_back(each);
  }
  return hit;
}

void Stopper::look_at_errand() {
  const Errand& errand = *errand_;
  if (has_exited_ && scene_.site != nullptr) {
    const std::string message = fmt::format("[{} has exited]\n", scene_.shape().name_of(errand.thread));
    return offer({scene_.tick, scene_.thread_to_show(focus_), {StopReason::kExit, message}});
  }
  if (!scene_.is_about_to_run(errand.thread) || !(has_moved_ || is_backward())) return;
  const Frame frame = scene_.frame();
  const uint32_t depth = scene_.depth();
  const auto ends_stride = [&] {
    if (!errand.stride || (depth > errand.depth && errand.calls == Calls::kPass)) return false;
    if (errand.only_later_lines && frame.instruction <= errand.start.instruction) return false;
    const bool is_on_same_line =
        errand.stride == Stride::kSourceLine && source_line(frame) == source_line(errand.start);
    return begins_stride(frame, *errand.stride) && !(is_on_same_line && depth == errand.depth);
  };
  const bool is_at_place =
      (depth == errand.depth || errand.calls == Calls::kEnter) && std::ranges::count(errand.places, frame) != 0;
  if (depth < errand.depth || is_at_place || ends_stride())
    offer({scene_.tick, errand.thread, {.message = result_, .has_return_value = !result_.empty()}});
}

void Stopper::look_at_breakpoint(Trap& trap) {
  const uint64_t block = scene_.index_of(*scene_.block);
  if (trap.breakpoint.only.block.value_or(block) != block) return;
  std::optional<ThreadId> chosen;
  if (scene_.is_about_to_run(focus_) && admits(trap, focus_)) chosen = focus_;
  scene_.running().for_each([&](uint32_t thread) {
    if (!chosen && admits(trap, {block, thread})) chosen = {block, thread};
  });
  if (!chosen || !counts(trap.breakpoint)) return;
  offer({scene_.tick,
         *chosen,
         {StopReason::kBreakpoint, std::exchange(trap.error, {}), {trap.breakpoint.id}, trap.breakpoint.title()}});
}

void Stopper::look_at_watchpoint(Trap& trap) {
  std::optional<Watcher::Change> change =
      trap.watcher->take_change(has_new_results_, [&](ThreadId thread) { return admits(trap, thread); });
  if (!change || !counts(trap.breakpoint)) return;
  auto& [deed, part, old_value, new_value, is_read] = *change;
  if (is_backward()) std::swap(old_value, new_value);
  std::string message =
      std::exchange(trap.error, {}) +
      fmt::format("{}: {}{}\n", trap.breakpoint.title(), trap.breakpoint.text, part.empty() ? "" : " (" + part + ")");
  message += old_value == new_value ? fmt::format("Value = {}\n", new_value)
                                    : fmt::format("Old value = {}\nNew value = {}\n", old_value, new_value);
  message += fmt::format("{} by {}{}\n", is_read ? "Read" : "Written", scene_.shape().name_of(deed.thread),
                         deed.frame.function != nullptr ? " at " + describe_instruction(deed.frame) : "");
  // Going backward, the stop is before the deed.
  offer(
      {is_backward() ? deed.tick : scene_.tick, deed.thread, {StopReason::kWatchpoint, message, {trap.breakpoint.id}}});
}

bool Stopper::admits(Trap& trap, ThreadId thread) {
  const auto& [block, warp, lane, number] = trap.breakpoint.only;
  const auto rules_out = [](const auto& wanted, uint64_t actual) { return wanted && *wanted != actual; };
  if (rules_out(block, thread.block) || rules_out(number, thread.thread) ||
      rules_out(warp, thread.thread / machine::kWarpSize) || rules_out(lane, thread.thread % machine::kWarpSize))
    return false;
  try {
    return !trap.condition ||
           trap.condition->holds(trap.watcher ? scene_.view({thread}) : scene_.view_here(*scene_.block, thread.thread));
  } catch (const BadInput& error) {
    trap.error = fmt::format("The condition of breakpoint {} failed: {}\n", trap.breakpoint.id, error.what());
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
  if (hit.tick >= limit || (found && found->tick > hit.tick)) return;
  if (found && found->tick == hit.tick) {
    if (hit.stop.reason <= found->stop.reason) std::swap(hit, *found);
    const Stop& lesser = found->stop;
    if (hit.stop.message.empty()) hit.stop.has_return_value = lesser.has_return_value;
    hit.stop.message += lesser.message;
    hit.stop.breakpoints.insert(hit.stop.breakpoints.end(), lesser.breakpoints.begin(), lesser.breakpoints.end());
    if (hit.stop.title.empty() && hit.thread == found->thread) {
      hit.stop.title = lesser.title;
    } else if (!lesser.title.empty()) {
      hit.stop.message += fmt::format("[{} is hit too, by {}]\n", lesser.title, scene_.shape().name_of(found->thread));
    }
  }
  found = std::move(hit);
}

void Stopper::on_edit() {
  for (Trap* trap : watchpoints_) trap->watcher->refresh();
}

void Stopper::on_block_start(machine::Block& block) {
  // No need to search the time before the thread was.
  if (is_backward() && errand_ && errand_->thread.block == scene_.index_of(block))
    offer({scene_.tick, errand_->thread, {StopReason::kStart}});
}

void Stopper::before(const machine::Site& /*site*/, const machine::Step& step) {
  if (errand_ && !has_moved_) has_moved_ = scene_.is_about_to_run(errand_->thread);
  for (Trap* trap : watchpoints_) trap->watcher->before(step);
}

void Stopper::after(const machine::Site& /*site*/, const machine::Step& step) {
  for (Trap* trap : watchpoints_) trap->watcher->after(step);
}

void Stopper::on_access(const machine::Site& /*site*/, const machine::Step& step, const machine::WarpAccess& access) {
  for (Trap* trap : watchpoints_) trap->watcher->on_access(step, access);
}

void Stopper::on_copy(const machine::Site& /*site*/, const machine::Step& step, const machine::AsyncCopy& copy) {
  for (Trap* trap : watchpoints_) trap->watcher->on_copy(step, copy);
}

void Stopper::on_return(const machine::Step& step, const machine::CallSite& /*places*/) {
  has_new_results_ = true;
  const machine::Activation& callee = *step.block.here().activation;
  if (!errand_ || !errand_->shows_result || callee.depth != errand_->depth ||
      !scene_.holds(step.block, step.threads, errand_->thread))
    return;
  const Viewpoint view = scene_.view_here(step.block, errand_->thread.thread);
  for (const ir::Parameter& result : callee.code->function->signature.results)
    result_ += "Value returned is " + print(view, result.name);
}

void Stopper::on_exit(machine::Block& block, const machine::ThreadSet& threads) {
  has_exited_ |= errand_ && !is_backward() && scene_.holds(block, threads, errand_->thread);
}

}  // namespace ptxrun::debug
