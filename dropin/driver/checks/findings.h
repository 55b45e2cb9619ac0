// What becomes of faults and of the sanitizer's reports.
#pragma once

#include "interp/finding.h"

namespace ptxrun::dropin {

/// Reads the variables that concern findings, and joins the log of `ptxrun exec`. Throws BadInput.
void prepare_findings();

/// These complain of a finding, keep it for a test runner, and let `ptxrun exec` count it. Call them each time that a
/// bug is met: they group, suppress and cap what is shown.
void report_finding(sanitize::Report report);
void report_finding(Fault fault);
/// For a fault in a call of one of our libraries.
void report_finding(std::string_view fault);
/// Fails a sanitized run, because work that the program asked for was dropped. Without the sanitizer it does nothing.
void report_unchecked(std::string_view why) noexcept;

/// While one lives, the death of this process fails a sanitized run.
class OpenLaunch {
 public:
  OpenLaunch();
  ~OpenLaunch();
  OpenLaunch(const OpenLaunch&) = delete;
  OpenLaunch& operator=(const OpenLaunch&) = delete;
};

/// Call it as the process exits. It needs no lock.
void end_findings();

}  // namespace ptxrun::dropin
