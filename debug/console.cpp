#include "debug/console.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "debug/command.h"
#include "debug/formatted.h"
#include "debug/inspect/listings.h"
#include "support/files.h"

namespace ptxrun::debug {
namespace {

using Reason = Stop::Reason;

const Commands& all_commands();
const Commands& general_commands();

struct Group {
  std::string_view title;
  const Commands& (*commands)();
};
constexpr std::array<Group, 5> kGroups = {{{"Running, forward and backward", running_commands},
                                           {"Breakpoints", breakpoint_commands},
                                           {"Threads and frames", focus_commands},
                                           {"Values and text", looking_commands},
                                           {"Others", general_commands}}};

void list_commands(std::ostream& out, const Commands& commands, std::string_view prefix) {
  for (const Command& command : commands)
    out << fmt::format("  {:<22}{}\n", std::string(prefix) + std::string(command.name()), command.help);
}

void help(Console& console, std::string_view arguments) {
  if (arguments.empty()) {
    for (const auto& [title, commands] : kGroups) {
      console.out << title << ":\n";
      list_commands(console.out, commands(), "");
    }
    console.out
        << "'help COMMAND' says more. A unique prefix stands for a command, and an empty line repeats a step.\n";
    return;
  }
  const Command* command = &take_command(all_commands(), arguments, "");
  std::string prefix;
  if (command->subcommands != nullptr && !arguments.empty()) {
    prefix = std::string(command->name()) + ' ';
    command = &take_command(command->subcommands(), arguments, prefix);
  }
  console.out << trim(fmt::format("{}{} {}", prefix, command->name(), command->usage)) << "\n  " << command->help
              << ".\n";
  if (const std::string_view others = split_once(command->names, ' ').second; !others.empty())
    console.out << fmt::format("  Also: {}.\n", fmt::join(split(others, ' '), ", "));
  if (command->subcommands != nullptr)
    list_commands(console.out, command->subcommands(), std::string(command->name()) + ' ');
}

void echo(Console& console, std::string_view text) {
  if (text.size() > 1 && text.starts_with('"') && text.ends_with('"')) text = text.substr(1, text.size() - 2);
  console.out << unescaped(text);
}

void print_formatted(Console& console, std::string_view arguments) {
  console.out << console.ask([](const Viewpoint& view, const std::string& text) { return formatted(view, text); },
                             std::string(arguments));
}

const Commands& general_commands() {
  using Words = std::string_view;
  static const Commands commands = {
      {"help h", "[COMMAND]", "List the commands, or describe one", help, Command::Takes::kCommand},
      {"source", "FILE", "Run the commands in a file",
       [](Console& console, Words file) { console.source(required(file, "a file")); }},
      {"echo", "TEXT", "Write text, in which \\n ends a line", echo},
      {"printf", "\"FORMAT\", EXPRESSION...", "Write numbers as C does", print_formatted, Command::Takes::kExpression},
      {"quit q exit", "", "Leave the debugger", [](Console& console, Words) { console.has_quit = true; }},
  };
  return commands;
}

const Commands& all_commands() {
  static const Commands commands = [] {
    Commands all;
    for (const Group& group : kGroups) all.insert(all.end(), group.commands().begin(), group.commands().end());
    return all;
  }();
  return commands;
}

}  // namespace

void Console::execute(std::string_view line) {
  line = trim(line);
  if (line.empty() || line.starts_with('#')) return;
  if (awaits_end)
    return line == "end" ? awaits_end.reset() : static_cast<void>(actions[*awaits_end].emplace_back(line));
  dispatch(line);
  // As in gdb, an action that runs the kernel on is its list's last.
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
  --depth_;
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

size_t Console::word_start(std::string_view line) {
  const bool is_command = line.find_first_of(" /") == std::string_view::npos;
  return is_command ? 0 : line.find_last_of(" \t()[]{}+*/&|^<>=!~,@?") + 1;
}

std::vector<std::string> Console::complete(std::string_view line) const {
  const std::string_view word = line.substr(word_start(line));
  std::string_view before = trim(line.substr(0, word_start(line)));
  std::set<std::string> words;
  const auto add = [&](std::string_view name) {
    if (name.starts_with(word)) words.emplace(name);
  };
  const auto add_commands = [&](const Commands& commands) {
    for (const Command& command : commands) add(command.name());
  };
  try {
    const Command* command = before.empty() ? nullptr : &take_command(all_commands(), before, "");
    if (command != nullptr && command->subcommands != nullptr && before.empty()) add_commands(command->subcommands());
    if (command != nullptr && command->name() == "info" && !before.empty())
      command = &take_command(info_commands(), before, "");
    Command::Takes takes = command != nullptr ? command->takes : Command::Takes::kCommand;
    if (takes == Command::Takes::kLocation && contains(" " + std::string(before) + " ", " if "))
      takes = Command::Takes::kExpression;
    if (takes == Command::Takes::kCommand) add_commands(all_commands());
    if (takes == Command::Takes::kLocation) std::ranges::for_each(location_names(session.program()), add);
    if (takes == Command::Takes::kExpression) {
      const auto names = [](const Viewpoint& view, Frame frame) {
        return names_in_scope(*view.symbols, frame.function);
      };
      std::ranges::for_each(ask(names, session.here()), add);
    }
  } catch (const BadInput&) {
    return {};
  }
  return {words.begin(), words.end()};
}

void Console::announce(const Stop& stop) {
  last_stop = stop;
  due_actions_.emplace();
  for (const uint32_t id : stop.breakpoints)
    due_actions_->insert(due_actions_->end(), actions[id].begin(), actions[id].end());
  if (!due_actions_->empty() && due_actions_->front() == "silent") return;

  const bool comes_last = stop.message.starts_with("Value returned");
  if (!comes_last) out << stop.message;
  if (stop.reason == Reason::kInterrupt) out << "Interrupted.\n";
  if (stop.reason == Reason::kEnd) show_results();
  if (stop.reason != Reason::kEnd)
    show_place(stop.title.empty() ? "" : stop.title + ", ", stop.reason != Reason::kStep);
  if (comes_last) out << stop.message;
  show_displays();
}

void Console::show_results() {
  const auto buffer = [](const Viewpoint& view, const std::string& name) {
    const std::vector<Named> all = globals_of(view);
    return format(view, std::ranges::find(all, name, &Named::name)->value);
  };
  out << "[The kernel has finished]\n";
  for (const std::string& name : results) out << fmt::format("{} = {}\n", name, ask(buffer, name));
}

bool Console::has_stopped_at(uint32_t breakpoint) const {
  return last_stop && std::ranges::count(last_stop->breakpoints, breakpoint) != 0;
}

void Console::show_frame() { show_place(fmt::format("#{:<2} ", session.focus().frame), true); }

void Console::show_place(std::string_view prefix, bool even_if_same) {
  const Focus focus = session.focus();
  const std::vector<Frame> stack = session.backtrace(focus.thread);
  listing.forget_place();
  if (stack.empty()) {
    out << fmt::format("[{} has exited]\n", session.shape().name_of(focus.thread));
    return;
  }
  const Frame frame = stack[focus.frame];
  const Call call{focus.thread, frame.function, stack.size() - focus.frame};
  const bool has_header = std::exchange(shown_call_, call) != call || even_if_same;
  if (has_header)
    out << fmt::format("{}{} at {}, {}\n", prefix, plain_name(*frame.function), describe_lines(frame),
                       session.shape().name_of(focus.thread));
  const std::optional<Line> source = source_line(frame);
  if ((std::exchange(shown_source_, source) != source || has_header) && source) {
    const std::optional<std::string_view> text = listing.text_of(*source);
    if (text || !has_header)
      out << fmt::format("{}:{}{}{}\n", std::filesystem::path(source->file).filename().string(), source->number,
                         text ? "\t" : "", text.value_or(""));
  }
  const Line line = ptx_line(frame);
  out << (frame.instruction != nullptr ? fmt::format("{}\t{}\n", line.number, listing.text_of(line).value_or(""))
                                       : "At the function's end.\n");
}

void Console::show_display(uint32_t number, bool with_error) {
  const auto shown = [](const Viewpoint& view, const std::string& text) {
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

Line Console::line_of(Frame frame) const {
  return stride == Stride::kSourceLine ? source_line(frame).value_or(ptx_line(frame)) : ptx_line(frame);
}

std::vector<Frame> Console::places_at(std::string_view location) const {
  const Frame here = session.here();
  if (!location.empty()) return resolve(session.program(), location, line_of(here));
  if (here.instruction == nullptr) throw BadInput("there is no instruction here");
  return {here};
}

}  // namespace ptxrun::debug
