// The tables of commands, and what their handlers share.
#pragma once

#include "debug/console.h"

namespace ptxrun::debug {

/// One row of a table of commands, which also serves `help` and completion.
struct Command {
  /// What Tab completes its arguments to.
  enum class Takes : uint8_t { kNothing, kLocation, kExpression, kCommand };
  /// What an empty line after it does: nothing, the same again, or going on from where it stopped.
  enum class OnEnter : uint8_t { kNothing, kRepeat, kGoOn };

  std::string_view names;  ///< Its name, and then any short forms.
  std::string_view usage;  ///< The syntax of its arguments, or empty if it takes none.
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
const Commands& data_commands();
const Commands& focus_commands();
const Commands& info_commands();
const Commands& position_topics();
const Commands& listing_commands();
const Commands& settings();
/// All settings but `set variable`.
const Commands& session_settings();
Commands joined(Commands first, const Commands& second);

// These throw BadInput.

/// Takes a command's name, a short form or a unique prefix off the front of `line`. `kind` is "", or "info " or the
/// like.
const Command& take_command(const Commands& commands, std::string_view& line, std::string_view kind);
void run_command(const Command& command, Console& console, std::string_view arguments);

/// These give the view back, if its block is resident, and if its thread has not exited.
ThreadView in_block(const ThreadView& view);
ThreadView in_frame(const ThreadView& view);

/// Takes the first word off `text`.
std::string_view take_word(std::string_view& text);
uint32_t number_in(std::string_view text, std::string_view what);
/// Reads numbers and ranges, as in "1 3-5".
std::vector<uint32_t> numbers_in(std::string_view text, std::string_view what);
std::string_view required(std::string_view arguments, std::string_view what);
/// Takes any number of `block B`, `warp W`, `lane L` and `thread T` off the front of `text`.
Breakpoint::Filter take_filter(const Shape& shape, std::string_view& text);
/// Finds the locations and the threads of a breakpoint on code from their text. If the launch lacks them, the
/// breakpoint has no locations, and the result says why.
std::string bind_in_launch(const Console& console, Breakpoint& breakpoint);
/// Each as "scale at k.cu:5". With no PTX shown, the pieces of one line count as one.
std::vector<std::string> describe_locations(const Places& places, const Breakpoint& breakpoint);
/// The focus, with whatever the filter names changed.
ThreadId chosen_by(const Breakpoint::Filter& filter, const Session& session);

}  // namespace ptxrun::debug
