#pragma once

#include "interp/sanitize/report.h"

namespace ptxrun::dropin {

/// These complain of a fault or a sanitizer's report, keep it for a test runner, and let `ptxrun exec` count it.
void report_finding(std::string_view fault);
void report_finding(const sanitize::Report& report);

}  // namespace ptxrun::dropin
