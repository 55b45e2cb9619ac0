#pragma once

#include "interp/machine/global_memory.h"

namespace ptxrun::machine {

/// A copy of every allocation, to tell later which bytes have changed, as `ld.global.nc` requires that none has.
class MemorySnapshot {
 public:
  explicit MemorySnapshot(const GlobalMemory& memory) : memory_(memory) {
    for (const GlobalMemory::Allocation* allocation : memory.list()) {
      const Region& region = allocation->region;
      copies_[region.base].assign(region.host, region.host + region.size);
    }
  }

  /// False for bytes that do not lie in one allocation from before the snapshot.
  bool has_changed(uint64_t address, uint64_t size) const {
    const Region region = memory_.region_near(address);
    const auto copy = copies_.find(region.base);
    return copy != copies_.end() &&
           Region{region.base, std::min(region.size, copy->second.size())}.contains(address, size) &&
           std::memcmp(region.at(address), &copy->second[address - region.base], size) != 0;
  }

 private:
  const GlobalMemory& memory_;
  std::map<uint64_t, Bytes> copies_;  ///< By the allocation's address.
};

}  // namespace ptxrun::machine
