// What the commands have in common in writing results and errors.
#pragma once

#include <functional>
#include <iostream>

#include "cli/commands.h"
#include "interp/launch/launch.h"
#include "interp/report_json.h"

namespace ptxrun::cli {

using ptxrun::to_json;

constexpr std::string_view kClearLine = "\r\033[K";

void print_json(const Json& json, std::ostream& out = std::cout);
/// A number where JSON has one for the value; otherwise its text.
Json to_json(isa::Type type, Uint128 bits);

/// A finding for a fault, unless the fault is an instruction that is not implemented.
ExitStatus status_of(const Outcome& outcome);

/// Runs a command, and turns what it throws into a message and an exit status.
ExitStatus reporting_errors(const Flags& flags, const std::function<ExitStatus()>& command);

/// Some of a launch's results: a buffer, or the value of a register.
struct Shown {
  std::string name;
  isa::Type type = isa::Type::kB8;
  std::span<const std::byte> data;
  bool is_buffer = true;
};

Json to_json(const Outcome& outcome, const std::vector<Shown>& values);
/// Writes what the kernel printed, then its fault or the values. `more` has further keys for --json.
ExitStatus show_outcome(const Flags& flags, const Outcome& outcome, const std::vector<Shown>& values,
                        const Json& more = Json::object());

}  // namespace ptxrun::cli
