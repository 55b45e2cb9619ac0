#include "debug/console.h"

#include <fmt/format.h>

#include <algorithm>

#include "debug/command.h"
#include "debug/inspect/listings.h"
#include "support/files.h"

namespace ptxrun::debug {

void Console::execute(std::string_view line) {
  line = trim(line);
  if (line.empty() || line.starts_with('#')) return;
  if (awaits_end)
    return line == "end" ? awaits_end.reset() : static_cast<void>(actions[*awaits_end].emplace_back(line));
  dispatch(line);
  // As in gdb, an action that resumes the kernel ends its list.
  while (due_actions_) {
    const std::vector<std::string> due = *std::exchange(due_actions_, std::nullopt);
    for (auto action = due.begin(); action != due.end() && !due_actions_ && !has_quit; ++action) {
      if (*action != "silent") dispatch(*action);
    }
  }
}

void Console::dispatch(std::string_view line) {
  std::string_view arguments = line;
  const Command& command = take_command(all_commands(), arguments, "");
  constexpr uint32_t kDeepest = 20;
  if (depth_ == kDeepest) throw BadInput("commands and scripts are nested too deeply");
  ++depth_;
  try {
    run_command(command, *this, arguments);
  } catch (...) {
    --depth_;
    throw;
  }
  if (--depth_ == 0) session.timeline().keep_to_budget();
  repeated_ = command.on_empty_line == Command::OnEnter::kRepeat ? line
              : command.on_empty_line != Command::OnEnter::kGoOn ? ""
              : arguments == "-"                                 ? line
                                                                 : command.name();
}

void Console::enter(std::string_view line) {
  const std::string last = std::exchange(repeated_, {});
  execute(trim(line).empty() ? last : line);
}

void Console::source(const std::filesystem::path& script) {
  const std::string text = read_text_file(script);
  size_t number = 0;
  try {
    for (const std::string_view line : split(text, '\n')) {
      ++number;
      if (!has_quit) execute(line);
    }
    if (std::exchange(awaits_end, std::nullopt)) throw BadInput("'commands' has no 'end'");
  } catch (const BadInput& error) {
    throw BadInput(fmt::format("{}:{}: {}", script.string(), number, error.what()));
  }
}

bool Console::is_command(std::string_view line) const try {
  line = trim(line);
  if (!awaits_end && !line.empty() && !line.starts_with('#')) take_command(all_commands(), line, "");
  return true;
} catch (const BadInput&) {
  return false;
}

void Console::announce(const Stop& stop, bool with_ptx) {
  last_stop = stop;
  due_actions_.emplace();
  for (const uint32_t id : stop.breakpoints)
    due_actions_->insert(due_actions_->end(), actions[id].begin(), actions[id].end());
  if (!due_actions_->empty() && due_actions_->front() == "silent") return;

  if (!stop.has_return_value) out << stop.message;
  if (stop.reason == StopReason::kInterrupt) out << "Interrupted.\n";
  if (stop.reason == StopReason::kEnd) show_results();
  if (stop.reason != StopReason::kEnd)
    show_location(stop.title.empty() ? "" : stop.title + ", ", stop.reason != StopReason::kStep, with_ptx);
  if (stop.has_return_value) out << stop.message;
  show_displays();
}

void Console::show_results() {
  const auto buffer = [](const ThreadView& view, const std::string& name) {
    const std::vector<Named> all = globals_of(view);
    return format(view, std::ranges::find(all, name, &Named::name)->value);
  };
  out << "[The kernel has finished]\n";
  for (const std::string& name : results) out << fmt::format("{} = {}\n", name, ask(buffer, name));
}

void Console::show_frame() {
  show_location(fmt::format("#{:<2} ", session.number_in(session.stack_of(session.focus().thread))), true);
}

std::string Console::describe_call(const Places& places, const StackFrame& frame) const {
  return places.function_at(frame.frame);
}

void Console::show_location(std::string_view prefix, bool even_if_same, bool with_ptx) {
  const ThreadId thread = session.focus().thread;
  const std::vector<StackFrame> stack = session.stack_of(thread);
  listing.forget_position();
  if (stack.empty()) {
    out << fmt::format("[{} has exited]\n", session.shape().name_of(thread));
    return;
  }
  Places shown = places();
  shown.hides_ptx &= !with_ptx;
  const size_t number = session.number_in(stack);
  const Frame frame = stack[number].frame;
  const Call call{thread, shown.function_of(frame), stack.size() - number};
  const std::optional<Line> source = shown.shown_source(frame);
  const bool is_new_line = std::exchange(shown_source_, source) != source;
  const bool has_header = std::exchange(shown_call_, call) != call || even_if_same;
  if (has_header)
    out << fmt::format("{}{}, {}\n", prefix, describe_call(shown, stack[number]), session.shape().name_of(thread));
  const std::optional<std::string_view> text = source ? listing.text_of(*source) : std::nullopt;
  if (shown.shows_source()) {
    if (source)
      out << fmt::format("{}\t{}\n", source->number, text ? std::string(*text) : "in " + short_path(source->file));
    return;
  }
  if (source && (is_new_line || has_header) && (text || !has_header)) {
    out << fmt::format("{}:{}{}{}\n", std::filesystem::path(source->file).filename().string(), source->number,
                       text ? "\t" : "", text.value_or(""));
  }
  const Line line = ptx_line(frame);
  out << (frame.instruction != nullptr ? fmt::format("{}\t{}\n", line.number, listing.text_of(line).value_or(""))
                                       : "At the function's end.\n");
}

void Console::show_display(uint32_t number, bool with_error) {
  const auto shown = [](const ThreadView& view, const std::string& text) {
    std::string_view expression = text;
    const Format how = take_print_format(expression);
    return show(view, expression, how);
  };
  const std::string& text = displays.at(number);
  std::string value;
  try {
    value = ask(shown, text);
  } catch (const BadInput& error) {
    if (!with_error) return;
    value = fmt::format("<{}>", error.what());
  }
  out << fmt::format("{}: {} ={}{}{}", number, text, value.starts_with('\n') ? "" : " ", value,
                     value.ends_with('\n') ? "" : "\n");
}

void Console::show_displays() {
  for (const auto& [number, text] : displays) show_display(number, false);
}

std::vector<Frame> Console::locations_at(std::string_view location) const {
  const Frame here = session.here();
  if (!location.empty()) return session.resolve(location, places().line_of(here), program.has_value());
  if (here.instruction == nullptr) throw BadInput("there is no instruction here");
  return {here};
}

}  // namespace ptxrun::debug
