// The kinds of flags, and the groups of them, that several commands have.
#pragma once

#include <CLI/CLI.hpp>

#include "cli/commands.h"

namespace ptxrun::cli {

/// Rewrites the number in plain digits, for CLI11 to convert.
CLI::Validator whole_number(uint64_t least, uint64_t most);
/// Accepts a finite number of seconds.
CLI::Validator some_seconds(bool may_be_zero);

CLI::Option* add_number(CLI::App& command, const char* name, auto& value, const char* type, const char* help,
                        uint64_t least = 0, uint64_t most = INT64_MAX) {
  return command.add_option(name, value, help)->type_name(type)->transform(whole_number(least, most));
}

CLI::Option* add_seconds(CLI::App& command, const char* name, auto& seconds, const char* help,
                         bool may_be_zero = false) {
  return command.add_option(name, seconds, help)->type_name("SECONDS")->check(some_seconds(may_be_zero));
}

/// Takes one value each time it is given, so that it does not swallow the file names after it.
CLI::Option* add_repeated(CLI::App& command, const char* name, std::vector<std::string>& values, const char* type,
                          const char* help);
/// For a file to write.
CLI::Option* add_file(CLI::App& command, const char* name, std::string& file, const char* help);

void add_gpu_flag(CLI::App& command, Flags& flags,
                  const char* help = "The GPU to emulate, as in a100, b200 or sm_89 (default: PTXRUN_GPU, or h100)");
void add_compiler_flag(CLI::App& command, Flags& flags);
void add_interpreter_flags(CLI::App& command, Flags& flags);
/// The flags of the commands that run a kernel for as long as it takes.
void add_resource_flags(CLI::App& command, Flags& flags);
/// The flags of the commands that take CUDA source and binaries as well as PTX.
void add_input_flags(CLI::App& command, Flags& flags);
void add_launch_flags(CLI::App& command, Flags& flags);
void add_driver_flags(CLI::App& command, Flags& flags);
void add_junit_flag(CLI::App& command, Flags& flags);
/// The program that a value of --ptxas or --baseline names. It is empty for the word "driver".
std::string ptxas_named(const std::string& value);
void add_ptxas_flag(CLI::App& command, Flags& flags);
void add_verdict_flags(CLI::App& command, Flags& flags);

// The commands whose flags have a file of their own.
void add_sanitizer_flags(CLI::App& command, Flags& flags, bool is_for_program);
void add_equiv_flags(CLI::App& command, Flags& flags);
void add_fuzz_flags(CLI::App& command, Flags& flags);
void add_reduce_flags(CLI::App& command, Flags& flags);

}  // namespace ptxrun::cli
