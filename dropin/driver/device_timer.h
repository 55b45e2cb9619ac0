#pragma once

#include <chrono>
#include <cstdint>

namespace ptxrun::dropin {

/// %globaltimer during one launch. It starts from the time of day, as on a GPU, and then follows the launch's own time,
/// so that a kernel's deadlines do not pass merely because the interpreter is slow. It never goes back, whichever
/// launch reads it. The lock must be held.
class DeviceTimer {
 public:
  DeviceTimer();

  /// In nanoseconds, given those since the launch began.
  uint64_t read(uint64_t time);
  std::chrono::steady_clock::time_point start() const { return start_; }

 private:
  std::chrono::steady_clock::time_point start_;
  uint64_t origin_;
};

}  // namespace ptxrun::dropin
