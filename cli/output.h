// What the commands have in common in writing results and errors.
#pragma once

#include <functional>
#include <iostream>

#include "cli/commands.h"
#include "interp/launch/launch.h"
#include "interp/report_json.h"

namespace ptxrun::cli {

using ptxrun::name_of;
using ptxrun::to_json;

constexpr std::string_view kClearLine = "\r\033[K";

void print_json(const Json& json, std::ostream& out = std::cout);
/// A number if JSON can hold the value, and otherwise a string.
Json to_json(isa::Type type, Uint128 bits);
/// An object with the keys `type`, `values` and `bits`.
Json values_to_json(isa::Type type, std::span<const Uint128> elements);

/// The `status` of a JSON report.
std::string_view name_of(ExitStatus status);

/// Runs a command, and turns what it throws into a message and an exit status.
ExitStatus reporting_errors(const Flags& flags, const std::function<ExitStatus()>& command);

/// One result to show: a buffer, or the value of a register.
struct NamedValues {
  std::string name;
  isa::Type type = isa::Type::kB8;
  std::span<const std::byte> data;
  bool is_buffer = true;
};

Json to_json(const Outcome& outcome, const std::vector<NamedValues>& values);
/// Writes what the kernel printed, then its fault or the values. `more` has further keys for --json.
ExitStatus show_outcome(const Flags& flags, const Outcome& outcome, const std::vector<NamedValues>& values,
                        const Json& more = Json::object());

}  // namespace ptxrun::cli
