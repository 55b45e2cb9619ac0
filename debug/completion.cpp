#include <algorithm>
#include <set>

#include "debug/command.h"
#include "debug/inspect/names.h"

namespace ptxrun::debug {
namespace {

/// The operand that the text ends in, such as `a[i + 1]->b`.
std::string_view last_operand(std::string_view text) {
  size_t start = text.size();
  for (int depth = 0; start > 0; --start) {
    const std::string_view last = text.substr(start - 1, 1);
    depth += contains(")]", last) ? 1 : contains("([", last) ? -1 : 0;
    const bool is_in_arrow = text.substr(0, start).ends_with("->") || text.substr(start - 1).starts_with("->");
    if (depth < 0 || (depth == 0 && !is_in_arrow && contains(" \t{}+-*/&|^<>=!~,@?", last))) break;
  }
  return text.substr(start);
}

/// If the line ends in `a.` or `a->` and the start of a name: the whole words that the members of `a` would make.
std::optional<std::vector<std::string>> completed_members(const ThreadView& view, const std::string& line) {
  const std::string_view operand = last_operand(line);
  const size_t end = operand.find_last_of(".>");
  if (end == std::string_view::npos || operand.find_first_of("])", end) != std::string_view::npos) return std::nullopt;
  const Value whole = Expression(operand.substr(0, operand[end] == '>' ? end - 1 : end)).evaluate(view);
  if (whole.type.source == nullptr) return std::nullopt;
  const size_t start = Console::word_start(line);
  const std::string lead = line.substr(start, line.size() - operand.size() + end + 1 - start);
  std::vector<std::string> words = member_names_of(*whole.type.source);
  for (std::string& word : words) word.insert(0, lead);
  return words;
}

}  // namespace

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
      const auto names = [](const ThreadView& view, const std::string& text) {
        const std::optional<std::vector<std::string>> members = completed_members(view, text);
        return members ? *members : names_in_scope(*view.symbols, view.names());
      };
      std::ranges::for_each(ask(names, std::string(line)), add);
    }
  } catch (const BadInput&) {
    return {};
  }
  return {words.begin(), words.end()};
}

}  // namespace ptxrun::debug
