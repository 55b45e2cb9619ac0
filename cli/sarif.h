#pragma once

#include "interp/report_json.h"
#include "interp/summary.h"

namespace ptxrun::cli {

/// The findings in SARIF 2.1.0, as GitHub's code scanning takes it. That would show suppressed ones too, so they are
/// left out. Paths are relative to the Git checkout that holds the current folder, or else to that folder.
Json sarif_log_of(const sanitize::Summary& summary, bool has_program_succeeded);

}  // namespace ptxrun::cli
