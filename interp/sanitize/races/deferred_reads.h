#pragma once

#include "interp/sanitize/races/access_log.h"
#include "interp/sanitize/races/happens_before.h"

namespace ptxrun::sanitize {

/// The weak reads of an allocation that the launch has not written. They race with nothing so far, and most kernels
/// never write their inputs, so they get cells only when a write comes.
class DeferredReads {
 public:
  explicit DeferredReads(size_t area_bytes) : area_bytes_(area_bytes) {}

  /// False if the read needs its cells now. Its shape starts at `begin`.
  bool take(const HappensBefore& order, const ShadowCell& cell, const WarpAccess& access, size_t begin);

  AccessLog log;

 private:
  void settle(const HappensBefore& order);
  bool is_settled(const WarpAccess& access, size_t begin) const;
  /// True if any of the whole words in the range was not settled yet.
  bool settle_range(size_t begin, size_t size);

  size_t area_bytes_;
  /// A bit for each word that was read by a block which happens before nothing. That read races with any later write,
  /// so the log needs no other. It is null until a second block reads.
  std::unique_ptr<std::byte, decltype(&std::free)> settled_{nullptr, std::free};
  size_t entries_settled_ = 0;
  Agent last_reader_ = 0;
  bool is_full_ = false;
};

}  // namespace ptxrun::sanitize
