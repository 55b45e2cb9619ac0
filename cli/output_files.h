#pragma once

#include "cli/commands.h"

namespace ptxrun::cli {

/// Throws BadInput, before a long run, if an output file cannot be written or would overwrite a source file.
void check_output_files(const Flags& flags);

}  // namespace ptxrun::cli
