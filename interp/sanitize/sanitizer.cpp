#include "interp/sanitize/sanitizer.h"

#include <algorithm>

#include "interp/sanitize/checks.h"

namespace ptxrun::sanitize {

Sanitizer::Sanitizer(const Options& options) : checks_(race_checks(reports)) {
  checks_.insert(checks_.begin(), overrun_check(reports));  // First, since an overrun may cause the other reports.
  checks_.push_back(call_stacks(reports));
  checks_.push_back(accumulator_check(reports));
  checks_.push_back(taint_tracker(reports, options.carried_taints));
  checks_.push_back(heap_check(reports, options));
  checks_.push_back(divergence_check(reports));
  checks_.push_back(member_mask_check(reports));
  if (options.keeps_going) checks_.push_back(bad_access_check(reports));
}

std::vector<machine::Observer*> Sanitizer::observers() const {
  std::vector<machine::Observer*> all(checks_.size());
  std::ranges::transform(checks_, all.begin(), [](const auto& check) { return check.get(); });
  return all;
}

}  // namespace ptxrun::sanitize
