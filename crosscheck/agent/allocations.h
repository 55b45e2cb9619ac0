#pragma once

#include <unordered_set>

#include "crosscheck/agent/driver.h"
#include "dropin/capture/snapshot_taker.h"

namespace ptxrun::agent {

/// Tells which allocation a number points into, by asking the driver. It remembers the answers, so it serves only while
/// the program allocates and frees nothing.
class Allocations {
 public:
  void add(const capture::Extent& extent) { known_[extent.begin] = extent; }

  /// A pointer may also be just past the end.
  std::optional<capture::Extent> target_of(uint64_t word);
  /// A quick test for memory that may hold billions of words: the driver reserves its addresses in the process too.
  bool may_be_pointer(uint64_t word) { return word - kLowest < kEnd - kLowest && is_mapped(word); }

 private:
  static constexpr uint64_t kLowest = uint64_t{1} << 20;
  static constexpr uint64_t kEnd = uint64_t{1} << 48;

  bool is_mapped(uint64_t address);
  std::optional<capture::Extent> holding(uint64_t address);

  std::map<uint64_t, capture::Extent> known_;
  std::unordered_set<uint64_t> unallocated_;
  std::vector<uint64_t> mapping_bounds_;  ///< The start and the end of each of the process's mappings, in order.
};

}  // namespace ptxrun::agent
