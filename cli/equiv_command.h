#pragma once

#include "cli/commands.h"
#include "equiv/request.h"

namespace ptxrun::cli {

/// Whether a report mentions the input. Most arguments of a launch only keep their given values.
bool is_worth_showing(const equiv::Input& input, const equiv::Request& request);

/// A shell command that tries only these values; or if they are too many to write out, repeats the search.
std::string command_to_reproduce(const Flags& flags, const equiv::Request& request, const equiv::Pair& pair,
                                 const equiv::Columns& values);

}  // namespace ptxrun::cli
