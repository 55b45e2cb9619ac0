#pragma once

#include "cli/commands.h"

namespace ptxrun::cli {

/// Throws BadInput now for a file that could not be written after a long run, or that is named by a slip.
void check_output_files(const Flags& flags);

}  // namespace ptxrun::cli
