#pragma once

#include <cstdlib>
#include <map>
#include <memory>
#include <optional>
#include <string>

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
/// the same on every run, far apart, and never used twice, so a stray or stale pointer faults.
class GlobalMemory {
 public:
  enum class Kind : uint8_t { kBuffer, kVariable, kReadOnly, kHeap };

  /// A variation moves the allocations, and fills the blocks from malloc.
  explicit GlobalMemory(Variation variation = {});
  Variation variation() const { return variation_; }

  /// Zeroed memory, or nothing if it does not fit. `label` names it in faults: "buffer 'x'".
  std::optional<uint64_t> allocate(uint64_t size, Kind kind, std::string label, uint64_t alignment = 1);
  /// False unless `address` is the start of a live allocation of this kind.
  bool free(uint64_t address, Kind kind);

  /// The last allocation that starts at or before `address`; empty if there is none.
  Region region_near(uint64_t address) const;
  /// Where `address` lies, for a fault: "8 bytes past the end of buffer 'x' (64 bytes)".
  std::string describe(uint64_t address) const;

  struct Listing {
    Region region;
    Kind kind;
    std::string_view label;
    bool starts_undefined;
  };
  std::vector<Listing> list() const;
  /// The allocation whose memory `host` points into.
  std::optional<Listing> holding(const std::byte* host) const;
  /// For the sanitizer: nothing has been written to the allocation at `address`.
  void mark_undefined(uint64_t address) { allocations_.at(address).starts_undefined = true; }

  /// Keeps a copy of every allocation, for has_changed().
  void remember();
  /// False where nothing was remembered.
  bool has_changed(uint64_t address, uint64_t size) const;

 private:
  struct Free {
    void operator()(std::byte* data) const { std::free(data); }
  };
  struct Allocation {
    std::unique_ptr<std::byte, Free> data;
    uint64_t size = 0;
    Kind kind = Kind::kBuffer;
    std::string label;
    bool starts_undefined = false;
    Bytes remembered = {};

    Listing listing(uint64_t address) const {
      return {{address, size, data.get(), kind != Kind::kReadOnly}, kind, label, starts_undefined};
    }
  };

  Variation variation_;
  std::map<uint64_t, Allocation> allocations_;
  std::map<const std::byte*, uint64_t> addresses_by_host_;
  uint64_t next_address_;
  uint64_t used_ = 0;
  uint64_t heap_used_ = 0;
};

/// An allocation that is freed with its owner.
class OwnedAllocation {
 public:
  /// Throws std::bad_alloc if it does not fit.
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
