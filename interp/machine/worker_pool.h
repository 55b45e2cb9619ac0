#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <future>
#include <mutex>
#include <vector>

namespace ptxrun::machine {

/// The cores that this process may use.
uint32_t available_cores();

/// The host threads that run one launch. They take its clusters in order, a few at a time.
class WorkerPool {
 public:
  /// The clusters that one thread has taken and not yet started.
  struct Share {
    uint64_t next = 0;
    uint64_t end = 0;
  };

  /// Each helper runs `work`, which must not throw.
  WorkerPool(uint64_t clusters, uint32_t cores, std::function<void()> work)
      : cores_(cores), work_(std::move(work)), end_(clusters) {}

  /// Refills a share that is empty. False if there is nothing left for this thread to start.
  bool refill(Share& share);
  /// Starts another helper, if there is a core and work for it. Each starts two more, so that none waits long.
  void start_worker();

  /// The launch is to end as it would on one core, so only the failure of the first cluster counts.
  void fail(uint64_t cluster, std::exception_ptr failure);
  /// Whether an earlier cluster has failed.
  bool is_cancelled(uint64_t cluster) const { return cluster >= end_; }
  /// Waits for the helpers, calling `meanwhile` now and then, and throws the failure if there was one.
  void finish(const std::function<void()>& meanwhile);

 private:
  uint32_t cores_;
  std::function<void()> work_;
  std::atomic<uint64_t> untaken_ = 0;
  std::atomic<uint64_t> end_;
  std::mutex mutex_;
  std::exception_ptr failure_;
  std::vector<std::future<void>> helpers_;
};

}  // namespace ptxrun::machine
