#pragma once

#include "interp/machine/observer.h"
#include "interp/sanitize/report.h"

namespace ptxrun::sanitize {

/// All the checks, for one launch after another.
class Sanitizer {
 public:
  /// With `ends_program`, no later launch can free what this one leaves allocated.
  explicit Sanitizer(bool ends_program = true);
  Sanitizer(const Sanitizer&) = delete;
  Sanitizer& operator=(const Sanitizer&) = delete;

  std::vector<machine::Observer*> observers() const;

  Reports reports;

 private:
  std::vector<std::unique_ptr<machine::Observer>> checks_;
};

}  // namespace ptxrun::sanitize
