// --report, for run and exec.
#pragma once

#include "cli/commands.h"
#include "interp/finding.h"
#include "interp/observe/profile.h"

namespace ptxrun::cli {

/// Writes `flags.report`. `program_status` is as waitpid gives it. Throws BadInput.
void write_report_page(const Flags& flags, const observe::Profile& profile,
                       const std::vector<sanitize::Finding>& findings, int program_status = 0);

}  // namespace ptxrun::cli
