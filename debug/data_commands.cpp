// Commands that show and change values.
#include <fmt/format.h>

#include <algorithm>

#include "debug/command.h"

namespace ptxrun::debug {
namespace {

std::string assign(Console& console, std::string_view assignment, std::optional<Format> printed_as = {}) {
  console.origins.clear();  // The edit may change the ticks that they refer to.
  return console.session.assign(console.session.focus(), std::string(assignment), printed_as);
}

void print_value(Console& console, std::string_view arguments) {
  std::string_view expression = arguments;
  const Format how = take_print_format(expression);
  if (how.layout == Format::Layout::kThread && !trim(expression).empty() && Expression(expression).is_assignment()) {
    console.out << assign(console, expression, how) << '\n';
  } else {
    console.out << console.ask([](const ThreadView& view, const std::string& text) { return print(view, text); },
                               std::string(arguments));
  }
}

void examine(Console& console, std::string_view arguments) {
  console.out << console.session.query(
      [](Inferior& inferior, Focus focus, const std::string& text) {
        return inferior.examiner.examine(inferior.view(focus), text);
      },
      console.session.focus(), std::string(arguments));
}

template <bool IsDefined>
void show_type(Console& console, std::string_view expression) {
  const auto ask = [](const ThreadView& view, const std::string& text) { return describe_type(view, text, IsDefined); };
  const std::string type = console.ask(ask, std::string(required(expression, "an expression or a type")));
  console.out << "type = " << type << '\n';
}

void display(Console& console, std::string_view arguments) {
  if (arguments.empty()) return console.show_displays();
  std::string_view expression = arguments;
  // Only the syntax is checked, since the names may exist at a later stop.
  if (take_print_format(expression).layout != Format::Layout::kMatrix) std::ignore = Expression(expression);
  console.displays[++console.last_display] = arguments;
  console.show_display(console.last_display, true);
}

void undisplay(Console& console, std::string_view arguments) {
  if (arguments.empty()) console.displays.clear();
  for (const uint32_t number : numbers_in(arguments, "a display's number")) {
    if (console.displays.erase(number) == 0) throw BadInput(fmt::format("there is no display {}", number));
  }
}

void set(Console& console, std::string_view arguments) {
  std::string_view rest = required(arguments, "an assignment or a setting");
  const std::string_view word = take_word(rest);
  const bool is_assignment =
      contains(arguments, "=") && !(is_one_of(word, {"var", "variable"}) && !rest.starts_with('='));
  if (is_assignment) return static_cast<void>(assign(console, arguments));
  const Command& setting = take_command(settings(), arguments, "set ");
  run_command(setting, console, arguments);
}

void info(Console& console, std::string_view arguments) {
  if (std::string_view rest = arguments; take_word(rest) == "cuda") arguments = rest;
  const Command& topic = take_command(info_commands(), arguments, "info ");
  run_command(topic, console, arguments);
}

}  // namespace

const Commands& settings() {
  static const Commands commands = joined(
      {
          {"variable var", "TARGET = VALUE", "Change a variable, a register or memory; 'variable' may be left out",
           [](Console& console, std::string_view rest) { assign(console, rest); }, Command::Takes::kExpression},
      },
      session_settings());
  return commands;
}

const Commands& data_commands() {
  using enum Command::Takes;
  static const Commands commands = {
      {"print p pr pri prin inspect", "[/FORMAT] EXPRESSION",
       "Show a value: /x in hexadecimal, /f32 as a type, /w for the warp, /m as a matrix", print_value, kExpression},
      {"x", "[/FORMAT] ADDRESS", "Show memory of any state space: x/4f32 y, x/8xw shared 0x400", examine, kExpression,
       Command::OnEnter::kGoOn},
      {"whatis", "EXPRESSION | TYPE", "Show a value's type", show_type<false>, kExpression},
      {"ptype", "EXPRESSION | TYPE", "The same, with its members", show_type<true>, kExpression},
      {"display disp", "[/FORMAT] [EXPRESSION]", "Print it at every stop", display, kExpression},
      {"undisplay", "[N...]", "Stop that", undisplay},
      {"set",
       "TARGET = VALUE | SETTING",
       "Change a variable, a register, memory or a setting",
       set,
       kExpression,
       {},
       settings},
      {"info i", "TOPIC", "Show breakpoints, registers, threads and more", info, kNothing, {}, info_commands},
  };
  return commands;
}

}  // namespace ptxrun::debug
