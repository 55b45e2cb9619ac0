#pragma once

#include "dropin/driver/modules.h"

namespace ptxrun::dropin {

/// The sanitizer's checks within one launch, and what becomes of their reports. Without the sanitizer there are none.
class LaunchChecks {
 public:
  explicit LaunchChecks(const CUfunc_st& function);

  std::vector<machine::Observer*> observers() const;
  void finish();
  /// Reports the fault, and returns the launch's error.
  CUresult fail(const Fault& fault);

 private:
  CUmod_st& module_;
  std::unique_ptr<sanitize::Sanitizer> sanitizer_;
};

}  // namespace ptxrun::dropin
