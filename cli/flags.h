// Which flags each command takes, and where in Flags their values go.
#pragma once

#include "cli/commands.h"

namespace CLI {
class App;
}

namespace ptxrun::cli {

using Command = ExitStatus (*)(const Flags&);

/// Adds each command with its flags. Parsing then fills in `flags` and `chosen`.
void add_commands(CLI::App& app, Flags& flags, Command& chosen);
/// The commands and their flags, as completion for "bash", "zsh" or "fish", or as a page for "man".
std::string describe_commands(const CLI::App& app, std::string_view kind);

/// Throws BadInput if `diff` was given a flag for its other kind of input.
void check_diff_flags(const CLI::App& diff, bool has_program);

/// Gives gdb's -ex and -batch a second dash, since CLI11 has no long flags with only one.
void respell_gdb_flags(std::vector<std::string>& words);
/// The same for nvcc's -std and -arch, and for -Xnvcc.
void respell_nvcc_flags(std::vector<std::string>& words);
/// As if `words` had been added to the command line of `ptxrun debug`. Throws BadInput.
Flags with_debug_words(Flags flags, const std::vector<std::string>& words);

}  // namespace ptxrun::cli
