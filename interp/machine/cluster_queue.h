#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

namespace ptxrun::machine {

/// The clusters that one worker has taken and not yet started.
struct ClusterBatch {
  uint64_t next = 0;
  uint64_t end = 0;

  bool empty() const { return next == end; }
};

/// Hands out a range of clusters in batches, in the order of their indexes, to any number of workers.
class ClusterQueue {
 public:
  ClusterQueue(uint64_t first, uint64_t end, uint64_t batch_size)
      : untaken_(first), end_(end), batch_size_(batch_size) {}

  /// Refills the batch if it is empty. False if there is nothing left for this worker to start.
  bool refill(ClusterBatch& batch) {
    if (batch.empty() && !is_closed_) {
      batch.next = std::min(untaken_.fetch_add(batch_size_), end_);
      batch.end = std::min(batch.next + batch_size_, end_);
    }
    return !batch.empty();
  }
  /// Hands out no more. What has been taken still has no gaps.
  void close() { is_closed_ = true; }
  /// The index after the last cluster that has been taken.
  uint64_t taken() const { return std::min(untaken_.load(), end_); }

 private:
  std::atomic<uint64_t> untaken_;
  uint64_t end_;
  uint64_t batch_size_;
  std::atomic<bool> is_closed_ = false;
};

}  // namespace ptxrun::machine
