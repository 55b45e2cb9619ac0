#pragma once

#include <functional>
#include <map>
#include <optional>

#include "interp/machine/variation.h"

namespace ptxrun::machine {

/// Chooses the device addresses of allocations. They are the same on every run, far apart, and used again only after
/// thousands of others, so that a stray or stale pointer lands in no allocation.
class AddressAllocator {
 public:
  /// So wide that no 32-bit byte offset from a buffer reaches its neighbour.
  static constexpr uint64_t kFirstGap = uint64_t{1} << 32;

  /// One allocation that needs an address.
  struct Request {
    uint64_t size;
    uint64_t alignment;             ///< The alignment that the address has in a plain run.
    uint64_t guaranteed_alignment;  ///< The alignment that it keeps under a variation.
    bool is_heap;                   ///< For a block from a kernel's `malloc`.
    uint64_t key;                   ///< Under a variation, it is hashed with the seed to choose the address.
  };
  /// The end of the last live allocation that starts at or before an address.
  using EndBefore = std::function<uint64_t(uint64_t)>;

  explicit AddressAllocator(Variation variation);
  /// Picks addresses that do not look like data, for capture, which tells pointers by their values. The usual ones are
  /// multiples of 2^32, and the first is also the ints 0 and 4096 side by side.
  void use_unlikely_addresses();

  /// An address that is neither in use nor reserved, or nothing if there is none.
  std::optional<uint64_t> find(const Request& request, const EndBefore& end_before);
  void reserve(uint64_t address, uint64_t size) { reservations_[address] = address + size; }
  void release(uint64_t address) { reservations_.erase(address); }
  /// The first of `count` numbers that no other program's functions have. Their addresses are made from these.
  uint64_t number_functions(uint64_t count) { return (functions_ += count) - count; }

  /// The unused addresses that it leaves on each side of an allocation.
  uint64_t gap(bool is_heap) const;

 private:
  Variation variation_;
  std::map<uint64_t, uint64_t> reservations_;  ///< The end of each reserved range of addresses, by its start.
  uint64_t next_address_;
  uint64_t gap_ = kFirstGap;
  uint64_t functions_ = 0;
};

}  // namespace ptxrun::machine
