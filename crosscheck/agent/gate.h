#pragma once

#include <condition_variable>
#include <mutex>

#include "support/child_process.h"

namespace ptxrun::agent {

/// Keeps the program's other threads from giving the GPU work while a launch is being observed.
class Gate {
 public:
  /// Each call that may change the GPU's memory lies between these two.
  void enter() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return !is_closed_; });
    ++inside_;
  }
  void leave() {
    const std::scoped_lock lock(mutex_);
    if (--inside_ == 0) changed_.notify_all();
  }

  /// For a thread that has entered. Returns whether the others have left in time; either way, open() must follow.
  bool close(Seconds patience) {
    std::unique_lock lock(mutex_);
    --inside_;
    changed_.notify_all();
    changed_.wait(lock, [&] { return !is_closed_; });
    is_closed_ = true;
    return changed_.wait_for(lock, patience, [&] { return inside_ == 0; });
  }
  void open() {
    const std::scoped_lock lock(mutex_);
    is_closed_ = false;
    ++inside_;
    changed_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  bool is_closed_ = false;
  unsigned inside_ = 0;
};

}  // namespace ptxrun::agent
