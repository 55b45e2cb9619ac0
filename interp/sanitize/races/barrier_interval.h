#pragma once

#include "interp/sanitize/races/access_log.h"

namespace ptxrun::sanitize {

/// A block's weak accesses to its shared memory since its last barrier. They cannot race while each word is either only
/// read, or used by one thread alone, and the next barrier orders them before all that follows. So they get cells only
/// if an interval turns out otherwise. No other block and no asynchronous work may use the memory.
class BarrierInterval {
 public:
  explicit BarrierInterval(size_t area_bytes) : words_(area_bytes / kWordBytes + 1) {}

  /// Comes before each access.
  void follow(Time barrier_time);
  /// False if the access needs its cells now, as do those in `log`. Its shape starts at `begin`.
  bool take(const ShadowCell& cell, const WarpAccess& access, size_t begin, uint32_t used_bytes);
  /// The rest of the interval is checked with cells.
  void give_up() { has_given_up_ = true; }

  AccessLog log;

 private:
  /// False if another thread has used one of the words in a way that conflicts.
  bool claim(uint32_t thread, size_t offset, uint32_t size, bool writes);

  size_t words_;
  /// For each word: the interval of its last use, whether that has written it, and the thread that alone has used it.
  /// It is filled only in an interval that has a write.
  std::vector<uint32_t> claims_;
  Time barrier_time_ = 0;
  uint32_t number_ = 1;
  bool has_write_ = false;
  bool has_given_up_ = false;
};

}  // namespace ptxrun::sanitize
