// Vector clocks over the device's operations. A chain is a sequence of operations, each ordered after the last. A
// stream usually keeps one chain, and those of finished streams and graph branches are used again.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace ptxrun::dropin {

/// One operation. Times are unique, and rise along each chain.
struct Stamp {
  uint32_t chain = 0;
  uint64_t time = 0;
};

/// The operations that some point of the program is ordered after.
class VectorClock {
 public:
  bool covers(Stamp stamp) const {
    const auto found = std::ranges::lower_bound(latest_, stamp.chain, {}, &Stamp::chain);
    return found != latest_.end() && found->chain == stamp.chain && found->time >= stamp.time;
  }
  void add(Stamp stamp) {
    const auto found = std::ranges::lower_bound(latest_, stamp.chain, {}, &Stamp::chain);
    if (found == latest_.end() || found->chain != stamp.chain) {
      latest_.insert(found, stamp);
    } else {
      found->time = std::max(found->time, stamp.time);
    }
  }
  void join(const VectorClock& other) {
    for (const Stamp stamp : other.latest_) add(stamp);
  }
  /// In the order of their chains.
  const std::vector<Stamp>& latest() const { return latest_; }

 private:
  std::vector<Stamp> latest_;
};

}  // namespace ptxrun::dropin
