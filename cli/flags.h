// Which flags each command takes, and where in Flags their values go.
#pragma once

#include "cli/commands.h"

namespace CLI {
class App;
}

namespace ptxrun::cli {

void add_run_flags(CLI::App& command, Flags& flags);
void add_debug_flags(CLI::App& command, Flags& flags);
void add_exec_flags(CLI::App& command, Flags& flags);
void add_check_flags(CLI::App& command, Flags& flags);
void add_call_flags(CLI::App& command, Flags& flags);
void add_eval_flags(CLI::App& command, Flags& flags);
void add_accuracy_flags(CLI::App& command, Flags& flags);
void add_diff_flags(CLI::App& command, Flags& flags);
void add_record_flags(CLI::App& command, Flags& flags);
void add_replay_flags(CLI::App& command, Flags& flags);
void add_fuzz_flags(CLI::App& command, Flags& flags);
void add_reduce_flags(CLI::App& command, Flags& flags);

/// CLI11 knows no long flag with one dash.
void respell_gdb_flags(std::vector<std::string>& words);
/// As if `words` had been added to the command line of `ptxrun debug`. Throws BadInput.
Flags with_debug_words(Flags flags, const std::vector<std::string>& words);

}  // namespace ptxrun::cli
