// Whether anything in the process could still happen. A kernel that waits for memory to change is a deadlock if not.
#pragma once

#include <chrono>
#include <optional>
#include <string>

namespace ptxrun::dropin {

/// Marks a thread that waits for the device, which it does by polling. The lock must be held.
class DeviceWait {
 public:
  DeviceWait();
  ~DeviceWait();
  DeviceWait(const DeviceWait&) = delete;
  DeviceWait& operator=(const DeviceWait&) = delete;
};

/// Samples the state of the process's threads, to tell when none of them can go on.
class IdleDetector {
 public:
  /// Call it often, with the lock held. True once every thread has been in one wait, with no deadline, for a second.
  bool has_all_stopped();

 private:
  std::chrono::steady_clock::time_point next_sample_;
  std::optional<std::string> waits_;
  int equal_samples_ = 0;
};

}  // namespace ptxrun::dropin
