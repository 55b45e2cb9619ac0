#include "interp/sanitize/races/barrier_interval.h"

namespace ptxrun::sanitize {

void BarrierInterval::follow(Time barrier_time) {
  if (std::exchange(barrier_time_, barrier_time) == barrier_time) return;
  log.clear();
  // When the number wraps around, an old claim can only make an interval give up.
  ++number_;
  has_write_ = has_given_up_ = false;
}

inline bool BarrierInterval::claim(uint32_t thread, size_t offset, uint32_t size, bool writes) {
  constexpr uint32_t kSeveralThreads = 1 << 10;
  constexpr uint32_t kWritten = 1 << 11;
  constexpr uint32_t kIntervalShift = 12;
  const uint32_t interval = number_ << kIntervalShift;
  const uint32_t own = interval | thread;
  uint32_t conflicts = 0;
  uint32_t* word = &claims_[offset / kWordBytes];
  for (const uint32_t* const last = &claims_[(offset + size - 1) / kWordBytes]; word <= last; ++word) {
    const uint32_t held = (*word ^ interval) >> kIntervalShift == 0 ? *word : own;
    const bool is_shared = (held & ~kWritten) != own;
    const uint32_t now = held | (writes ? kWritten : 0) | (is_shared ? kSeveralThreads : 0);
    conflicts |= now >> 1 & now;
    *word = now;
  }
  return (conflicts & kSeveralThreads) == 0;
}

bool BarrierInterval::take(const ShadowCell& cell, const WarpAccess& access, size_t begin, uint32_t used_bytes) {
  constexpr size_t kMostBytes = size_t{1} << 20;
  if (has_given_up_ || log.bytes() > kMostBytes) return false;
  const bool writes = access.direction != Direction::kRead;
  if (writes && !std::exchange(has_write_, true)) {
    claims_.resize(words_);
    for (const AccessLog::Entry& read : log.entries())
      log.for_each_thread(read, [&](uint32_t thread, size_t offset) { claim(thread, offset, read.size, false); });
  }
  bool is_safe = true;
  for (const uint32_t lane : SetBits(has_write_ ? access.lanes : 0)) {
    const size_t offset = begin + static_cast<size_t>(access.at[lane] - access.shape.begin);
    is_safe &= claim(access.warp * kWarpSize + lane, offset, access.size, writes);
  }
  if (is_safe) log.add(cell, access, begin, used_bytes);
  return is_safe;
}

}  // namespace ptxrun::sanitize
