// Commands about the debugger itself, and the table of all commands, which `help` shows.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "debug/command.h"
#include "debug/inspect/printf.h"

namespace ptxrun::debug {
namespace {

const Commands& general_commands();

struct Group {
  std::string_view title;
  const Commands& (*commands)();
};
constexpr std::array<Group, 6> kGroups = {{{"Running, forward and backward", running_commands},
                                           {"Breakpoints", breakpoint_commands},
                                           {"Threads and frames", focus_commands},
                                           {"Values", data_commands},
                                           {"Text", listing_commands},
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
  console.out << console.ask([](const ThreadView& view, const std::string& text) { return formatted(view, text); },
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

}  // namespace

const Commands& all_commands() {
  static const Commands commands = [] {
    Commands all;
    for (const Group& group : kGroups) all.insert(all.end(), group.commands().begin(), group.commands().end());
    return all;
  }();
  return commands;
}

}  // namespace ptxrun::debug
