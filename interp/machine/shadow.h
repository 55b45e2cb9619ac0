#pragma once

#include <algorithm>
#include <cstdint>
#include <map>

namespace ptxrun::machine {

/// Which bytes of one allocation hold no value yet. The sanitizer takes them over when it first meets the allocation.
/// Its ranges are never empty and never overlap. All addresses are the device's.
class Shadow {
 public:
  /// Whether any of the allocation was ever without a value.
  bool starts_undefined = false;

  void mark_written(uint64_t address, uint64_t size) {
    const uint64_t end = address + size;
    for (auto range = first_after(address); range != unwritten_.end() && range->first < end;) {
      const auto [first, last] = *range;
      range = unwritten_.erase(range);
      if (first < address) unwritten_[first] = address;
      if (last > end) unwritten_[end] = last;
    }
  }
  void mark_unwritten(uint64_t address, uint64_t size) {
    mark_written(address, size);
    starts_undefined = true;
    if (size != 0) unwritten_[address] = address + size;
  }
  void mark_all_written() { unwritten_.clear(); }

  /// Calls `visit(offset, size)` for each run of unwritten bytes in a range. The offset is from the range's start.
  void for_each_unwritten(uint64_t address, uint64_t size, const auto& visit) const {
    for (auto range = first_after(address); range != unwritten_.end() && range->first < address + size; ++range) {
      const uint64_t begin = std::max(range->first, address);
      visit(begin - address, std::min(range->second, address + size) - begin);
    }
  }

 private:
  /// The first range that ends after `address`.
  std::map<uint64_t, uint64_t>::const_iterator first_after(uint64_t address) const {
    const auto next = unwritten_.upper_bound(address);
    return next != unwritten_.begin() && std::prev(next)->second > address ? std::prev(next) : next;
  }

  std::map<uint64_t, uint64_t> unwritten_;  ///< The end of each range, by its start.
};

}  // namespace ptxrun::machine
