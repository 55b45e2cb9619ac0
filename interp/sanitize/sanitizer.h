#pragma once

#include "interp/machine/observer.h"
#include "interp/sanitize/report.h"

namespace ptxrun::sanitize {

class GlobalTaints;
struct HeapBlocks;

struct Options {
  /// No later launch can free what this one leaves allocated.
  bool ends_program = true;
  bool keeps_going = false;    ///< A bad access is a report and not a fault.
  HeapBlocks* heap = nullptr;  ///< A record to share with other sanitizers on the same memory.
  /// Keeps the undefined bits of global memory for later launches and copies. Without it, they are reported as outputs.
  GlobalTaints* carried_taints = nullptr;
};

/// All the checks, for one launch after another.
class Sanitizer {
 public:
  explicit Sanitizer(const Options& options = {});
  Sanitizer(const Sanitizer&) = delete;
  Sanitizer& operator=(const Sanitizer&) = delete;

  std::vector<machine::Observer*> observers() const;

  Reports reports;

 private:
  std::vector<std::unique_ptr<machine::Observer>> checks_;
};

}  // namespace ptxrun::sanitize
