// Kernels' faults and the sanitizer's reports, and those who are told of them.
#pragma once

#include <string_view>

namespace ptxrun::dropin {

/// Writes it to standard error, keeps it for a test runner, and tells `ptxrun exec` if that is counting.
void report_finding(std::string_view report);

}  // namespace ptxrun::dropin
