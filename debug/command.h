// The tables of commands, and what their handlers share.
#pragma once

#include "debug/console.h"

namespace ptxrun::debug {

struct Command {
  /// What its arguments complete to.
  enum class Takes : uint8_t { kNothing, kLocation, kExpression, kCommand };
  enum class OnEnter : uint8_t { kNothing, kRepeat, kGoOn };

  std::string_view names;  ///< Its name, and then any short forms.
  std::string_view usage;  ///< Of its arguments. It takes none if this is empty.
  std::string_view help;
  void (*run)(Console& console, std::string_view arguments);
  Takes takes = Takes::kNothing;
  OnEnter on_empty_line = OnEnter::kNothing;
  const std::vector<Command>& (*subcommands)() = nullptr;

  std::string_view name() const { return split_once(names, ' ').first; }
};

using Commands = std::vector<Command>;

const Commands& all_commands();
const Commands& running_commands();
const Commands& breakpoint_commands();
const Commands& looking_commands();
const Commands& focus_commands();
const Commands& info_commands();
const Commands& settings();

// These throw BadInput.

/// Takes a command's name, a short form or a unique prefix off the front of `line`. `kind` is "", or "info " or the
/// like.
const Command& take_command(const Commands& commands, std::string_view& line, std::string_view kind);
void run_command(const Command& command, Console& console, std::string_view arguments);

/// Takes the first word off `text`.
std::string_view take_word(std::string_view& text);
uint32_t number_in(std::string_view text, std::string_view what);
/// "1 3-5"
std::vector<uint32_t> numbers_in(std::string_view text, std::string_view what);
std::string_view required(std::string_view arguments, std::string_view what);
/// Takes any number of `block B`, `warp W`, `lane L` and `thread T` off the front of `text`.
Breakpoint::Filter take_filter(const Shape& shape, std::string_view& text);
/// The focus, with whatever the filter names changed.
ThreadId chosen_by(const Breakpoint::Filter& filter, const Session& session);

}  // namespace ptxrun::debug
