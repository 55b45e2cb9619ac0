#pragma once

#include "dropin/driver/checks/findings.h"
#include "dropin/driver/modules.h"
#include "interp/sanitize/sanitizer.h"

namespace ptxrun::dropin {

/// The sanitizer's checks within one launch, and what becomes of their reports. Without the sanitizer there are none.
class LaunchChecks {
 public:
  explicit LaunchChecks(const CUfunc_st& function);
  /// A launch that has neither finished nor failed was dropped, which fails a sanitized run.
  ~LaunchChecks();
  LaunchChecks(const LaunchChecks&) = delete;
  LaunchChecks& operator=(const LaunchChecks&) = delete;

  std::vector<machine::Observer*> observers() const;
  void finish();
  /// Reports the fault, and returns the launch's error.
  CUresult fail(const Fault& fault);

 private:
  void report_repeats();

  const CUfunc_st& function_;
  OpenLaunch open_;
  std::unique_ptr<sanitize::Sanitizer> sanitizer_;  ///< Null once the launch has ended.
};

/// Call it before the module's code goes.
void forget_sanitizers_of(const CUmod_st& module);

}  // namespace ptxrun::dropin
