// The sanitizer's observers. docs/guides/sanitize.md and docs/guides/undefined.md give their rules.
#pragma once

#include "interp/machine/observer.h"
#include "interp/sanitize/report.h"

namespace ptxrun::sanitize {

class GlobalTaints;
struct Options;

using Check = std::unique_ptr<machine::Observer>;

/// The observers that find races in memory, in the order in which they must hear each event.
std::vector<Check> race_checks(Reports& reports);
Check accumulator_check(Reports& reports);
/// Unless its taints are `carried`, what a launch leaves in buffers and variables is its output.
Check taint_tracker(Reports& reports, GlobalTaints* carried);
/// Finds use after free, and with `ends_program`, leaks.
Check heap_check(Reports& reports, const Options& options);
/// Finds an index that runs from one variable into another.
Check overrun_check(Reports& reports);
Check divergence_check(Reports& reports);
Check member_mask_check(Reports& reports);
/// Reports accesses that would be faults, and lets their threads run on.
Check bad_access_check(Reports& reports);
/// Not a check: it completes the reports of the others.
Check call_stacks(Reports& reports);

}  // namespace ptxrun::sanitize
