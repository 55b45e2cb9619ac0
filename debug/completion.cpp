#include <algorithm>
#include <set>

#include "debug/command.h"
#include "debug/inspect/names.h"

namespace ptxrun::debug {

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
      const auto names = [](const ThreadView& view, Frame frame) {
        return names_in_scope(*view.symbols, *frame.function);
      };
      std::ranges::for_each(ask(names, session.here()), add);
    }
  } catch (const BadInput&) {
    return {};
  }
  return {words.begin(), words.end()};
}

}  // namespace ptxrun::debug
