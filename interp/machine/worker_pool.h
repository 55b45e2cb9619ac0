#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace ptxrun::machine {

/// The cores that this process may use.
uint32_t available_cores();

/// The host threads that help with one launch. The thread that launched it works too, and takes whatever they do not.
class WorkerPool {
 public:
  /// `meanwhile` is called now and then while that thread waits for the others.
  explicit WorkerPool(std::function<void()> meanwhile) : meanwhile_(std::move(meanwhile)) {}
  ~WorkerPool();
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;

  /// Calls `task` once with each number below `count`, and returns when all are done. This thread does task 0. No task
  /// may throw.
  void run(uint32_t count, const std::function<void(uint32_t)>& task);
  /// Starts helpers until there are so many, or the process is at its limit of threads. Task 0 may call it.
  void hire(uint32_t helpers);

 private:
  void take_tasks(std::unique_lock<std::mutex>& lock);

  std::function<void()> meanwhile_;
  std::mutex mutex_;
  std::condition_variable has_tasks_;
  std::condition_variable is_done_;
  const std::function<void(uint32_t)>* task_ = nullptr;
  // These change only under the lock, but a thread that spins reads them without it.
  std::atomic<uint32_t> count_ = 0;
  std::atomic<uint32_t> taken_ = 0;
  std::atomic<uint32_t> done_ = 0;
  std::atomic<bool> is_closing_ = false;
  std::vector<std::thread> helpers_;
};

}  // namespace ptxrun::machine
