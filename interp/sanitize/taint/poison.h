// The host's writes to managed memory are not seen, and it may write zeros. So such memory starts out holding a
// pattern, and a word is unwritten while it still does.
#pragma once

#include "interp/machine/global_memory.h"

namespace ptxrun::sanitize {

/// For memory that starts at a page boundary.
void fill_with_poison(std::span<std::byte> bytes);

/// Tells poison from data that only happens to match it, in an allocation whose last page is poisoned to its end. It
/// remembers what it has seen, so it serves for one access or copy.
class PoisonFinder {
 public:
  /// Words that all match, and are this many, cannot be bit fields that the host has set.
  static constexpr uint32_t kWordsForCertainty = 16;

  explicit PoisonFinder(const machine::Region& region) : region_(region) {}

  /// For the word at an aligned offset.
  bool is_unwritten(uint64_t offset);

 private:
  void survey(uint64_t window);

  machine::Region region_;
  std::optional<uint64_t> window_;
  uint32_t matches_ = 0;
  bool has_partial_writes_ = false;
};

}  // namespace ptxrun::sanitize
