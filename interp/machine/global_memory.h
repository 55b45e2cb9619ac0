#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "interp/machine/variation.h"
#include "support/bytes.h"

namespace ptxrun::machine {

/// A range of addresses in some state space, and the host memory behind it.
struct Region {
  uint64_t base = 0;
  uint64_t size = 0;
  std::byte* host = nullptr;
  bool writable = true;

  bool contains(uint64_t address, uint64_t bytes) const { return bytes <= size && address - base <= size - bytes; }
  std::byte* at(uint64_t address) const { return host + (address - base); }
};

/// The device's memory. Its addresses are not the host's, so a kernel can reach nothing but allocations. They are
/// the same on every run, far apart, and used again only after thousands of others, so a stray or stale pointer faults.
class GlobalMemory {
 public:
  enum class Kind : uint8_t { kBuffer, kVariable, kManagedVariable, kReadOnly, kHeap };

  /// A variation moves the allocations, and fills the blocks from malloc.
  explicit GlobalMemory(Variation variation = {});
  Variation variation() const { return variation_; }
  /// For those who tell pointers from data by their values. Otherwise addresses are multiples of 2^32, the first of
  /// which is also the ints 0 and 4096 side by side.
  void use_unlikely_addresses();
  /// Gives zeroed memory, or throws.
  using HostPages = std::shared_ptr<std::byte> (*)(size_t size);
  /// From now on, managed variables lie in these pages, and have the address that the host knows them by.
  void keep_managed_variables_in(HostPages pages) { host_pages_ = pages; }

  /// Zeroed memory, or nothing if it does not fit. `label` names it in faults: "buffer 'x'".
  std::optional<uint64_t> allocate(uint64_t size, Kind kind, std::string label, uint64_t alignment = 1);
  /// Addresses with no memory behind them, or nothing if there are no more.
  std::optional<uint64_t> reserve(uint64_t size, uint64_t alignment);
  void release(uint64_t address) { reservations_.erase(address); }
  /// Makes an allocation of the caller's memory. `address` is reserved, or is the host's own address of it.
  void map(uint64_t address, std::shared_ptr<std::byte> data, uint64_t size, Kind kind, std::string label);
  /// Moves the contents of the allocation at `address` to other host memory.
  void move(uint64_t address, std::shared_ptr<std::byte> data);
  /// False unless `address` is the start of a live allocation of this kind.
  bool free(uint64_t address, Kind kind);

  /// The first of `count` numbers that no other program's functions have.
  uint64_t number_functions(uint64_t count) { return std::exchange(functions_, functions_ + count); }

  /// Whether `address` is among those that allocations take, where the host has nothing of its own.
  static bool is_device_address(uint64_t address);
  /// What `allocate` has given out.
  uint64_t used() const { return used_; }
  uint64_t heap_limit() const { return heap_limit_; }
  void set_heap_limit(uint64_t bytes) { heap_limit_ = bytes; }

  /// The last allocation that starts at or before `address`; empty if there is none.
  Region region_near(uint64_t address) const;
  /// The same, joined with as many of the mappings that adjoin it as `size` bytes reach into.
  Region region_spanning(uint64_t address, uint64_t size) const;
  /// Where `address` lies, for a fault: "8 bytes past the end of buffer 'x' (64 bytes)".
  std::string describe(uint64_t address) const;

  /// Offsets in an allocation: the end of each range, by its start.
  using Ranges = std::map<uint64_t, uint64_t>;

  struct Listing {
    Region region;
    Kind kind;
    std::string_view label;
    bool starts_undefined;
    const Ranges* unwritten;
  };
  std::vector<Listing> list() const;
  /// The allocation whose memory `host` points into.
  std::optional<Listing> holding(const std::byte* host) const;
  /// For the sanitizer: nothing has been written to the allocation at `address`.
  void mark_undefined(uint64_t address);
  /// For the sanitizer of a later launch: these bytes, which lie in one allocation, now hold a value.
  void mark_written(uint64_t address, uint64_t size);
  /// The opposite, for bytes that were computed from unwritten ones.
  void mark_unwritten(uint64_t address, uint64_t size);
  /// Of the allocation that holds `address`.
  Listing listing_at(uint64_t address) const;

  /// Keeps a copy of every allocation, for has_changed().
  void remember();
  /// False where nothing was remembered.
  bool has_changed(uint64_t address, uint64_t size) const;

 private:
  struct Allocation {
    std::shared_ptr<std::byte> data;
    uint64_t size = 0;
    Kind kind = Kind::kBuffer;
    std::string label;
    bool starts_undefined = false;
    bool is_mapped = false;
    Ranges unwritten = {};
    Bytes remembered = {};

    Listing listing(uint64_t address) const {
      return {{address, size, data.get(), kind != Kind::kReadOnly}, kind, label, starts_undefined, &unwritten};
    }
  };

  std::optional<uint64_t> find_addresses(uint64_t size, Kind kind, uint64_t alignment);
  uint64_t gap_around(Kind kind) const;

  Variation variation_;
  HostPages host_pages_ = nullptr;
  std::map<uint64_t, Allocation> allocations_;
  std::map<const std::byte*, uint64_t> addresses_by_host_;
  Ranges reservations_;  ///< Of addresses, here.
  uint64_t next_address_;
  uint64_t gap_;
  uint64_t heap_limit_;
  uint64_t used_ = 0;
  uint64_t heap_used_ = 0;
  uint64_t functions_ = 0;
};

/// An allocation that is freed with its owner.
class OwnedAllocation {
 public:
  /// Throws OutOfDeviceMemory if it does not fit.
  OwnedAllocation(GlobalMemory& memory, uint64_t size, GlobalMemory::Kind kind, std::string label,
                  uint64_t alignment = 1);
  ~OwnedAllocation() { memory_.free(address_, kind_); }
  OwnedAllocation(const OwnedAllocation&) = delete;
  OwnedAllocation& operator=(const OwnedAllocation&) = delete;

  uint64_t address() const { return address_; }
  std::span<std::byte> bytes() const;

 private:
  GlobalMemory& memory_;
  GlobalMemory::Kind kind_;
  uint64_t address_ = 0;
};

}  // namespace ptxrun::machine
