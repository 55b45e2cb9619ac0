#pragma once

#include <array>

#include "interp/machine/global_memory.h"

namespace ptxrun::machine {

class RangeLog;

/// The allocations that a worker has lately been allowed to access in one direction, so that an op seldom looks one up.
class RegionCache {
 public:
  struct Entry {
    Region region;
    RangeLog* log = nullptr;  ///< Null unless the worker speculates, and the memory can be written.
  };

  const Entry* find(uint64_t address, uint64_t bytes) const {
    for (const Entry& entry : entries_) {
      if (address - entry.region.base < entry.region.size)
        return entry.region.contains(address, bytes) ? &entry : nullptr;
    }
    return nullptr;
  }
  void add(const Entry& entry) { entries_[added_++ % entries_.size()] = entry; }

 private:
  std::array<Entry, 8> entries_ = {};
  size_t added_ = 0;
};

}  // namespace ptxrun::machine
