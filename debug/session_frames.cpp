// A session's locations, and the frames that it shows of a thread.
#include <algorithm>
#include <set>

#include "debug/inspect/thread_groups.h"
#include "debug/session.h"

namespace ptxrun::debug {

void Session::step_by_source(bool wanted) {
  places_.steps_by_source = wanted;
  if (const std::vector<StackFrame> stack = stack_of(focus_.thread); !stack.empty())
    focus_ = stack[number_in(stack)].focus;
}

std::vector<Frame> Session::resolve(std::string_view location, Line here, bool is_partial) const {
  std::vector<Frame> locations = Resolver{program(), tables_, places_, is_partial}.resolve(location, here);
  if (shows_source())
    std::ranges::stable_partition(locations, [&](Frame each) { return each.function == shape_.kernel; });
  return locations;
}

std::vector<SourceFrame> Session::inlined_functions() const {
  std::map<std::string, SourceFrame> first_lines;
  for (const ir::Function* function : defined_functions(program())) {
    for (const LineTable::Row& row : tables_.of(*function).rows()) {
      if (row.level == 0 || row.place.function.empty()) continue;
      SourceFrame& first = first_lines.try_emplace(row.place.function, row.place).first->second;
      if (row.place.line < first.line) first = row.place;
    }
  }
  std::vector<SourceFrame> functions;
  functions.reserve(first_lines.size());
  for (const auto& [name, first] : first_lines) functions.push_back(first);
  return functions;
}

Breakpoint& Session::add_breakpoint(std::string_view location, std::string_view condition) {
  return add({.text = std::string(location), .locations = resolve(location, ptx_line(here()))}, condition);
}

void Session::adopt(Breakpoint breakpoint) {
  last_id_ = std::max(last_id_, breakpoint.id);
  breakpoints_.push_back(std::move(breakpoint));
}

std::vector<Frame> Session::backtrace(ThreadId thread) const {
  return ask({thread}, [](const ThreadView& view) {
    std::vector<Frame> frames;
    for (const machine::Position position : call_stack(view.position)) frames.push_back(frame_of(position));
    return frames;
  });
}

std::vector<StackFrame> Session::stack_of(ThreadId thread) const {
  const std::vector<Frame> calls = backtrace(thread);
  std::vector<StackFrame> stack;
  for (uint32_t call = 0; call < calls.size(); ++call) {
    Frame frame = calls[call];
    const bool is_stop = call == 0 && frame.instruction != nullptr && is_at_stop(frame);
    if (!places_.steps_by_source) {
      frame = is_stop && stop_.is_chosen ? stop_.frame : own_frame(frame);
      stack.push_back({{thread, call, frame.inlined}, frame});
      continue;
    }
    const LineTable& table = tables_.of(*frame.function);
    const uint32_t index = table.index_of(frame);
    if (call == 0) frame.inlined = is_stop ? stop_.frame.inlined : table.calls_entered_at(index);
    for (const uint32_t outermost = table.has_lines() ? table.row_at(index)->level : 0; frame.inlined <= outermost;
         ++frame.inlined)
      stack.push_back({{thread, call, frame.inlined}, frame});
  }
  return stack;
}

size_t Session::number_in(const std::vector<StackFrame>& stack) const {
  size_t number = 0;
  while (number + 1 < stack.size() &&
         (stack[number].focus.frame < focus_.frame ||
          (stack[number].focus.inlined < focus_.inlined && stack[number + 1].focus.frame == focus_.frame)))
    ++number;
  return number;
}

Focus Session::focus_on(ThreadId thread) const {
  const std::vector<StackFrame> stack = stack_of(thread);
  if (stack.empty()) return {thread};
  if (!places_.steps_by_source || (stop_.is_chosen && is_at_stop(stack.front().frame))) return stack.front().focus;
  const auto own = std::ranges::find_if(stack, is_own, &StackFrame::frame);
  return own != stack.end() ? own->focus : stack.front().focus;
}

/// A stop at an instruction that is to blame for something `shows_all` the calls that it is in.
void Session::stop_in(ThreadId thread, std::optional<uint32_t> inlined, bool shows_all) {
  stop_ = {};
  if (const std::vector<Frame> calls = backtrace(thread); !calls.empty() && (inlined || shows_all))
    stop_ = {{calls.front().function, calls.front().instruction, inlined.value_or(0)}, inlined.has_value()};
  focus_ = focus_on(thread);
}

Frame Session::here() const {
  const std::vector<Frame> calls = backtrace(focus_.thread);
  if (focus_.frame < calls.size())
    return {calls[focus_.frame].function, calls[focus_.frame].instruction, focus_.inlined};
  return shape_.kernel->body.empty() ? Frame{shape_.kernel} : tables_.of(*shape_.kernel).frame_at(0, 0);
}

}  // namespace ptxrun::debug
