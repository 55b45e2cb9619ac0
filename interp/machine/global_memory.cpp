#include "interp/machine/global_memory.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <utility>

#include "interp/machine/address_space.h"
#include "interp/machine/profile.h"
#include "support/errors.h"

namespace ptxrun::machine {
namespace {

/// Wide enough that no 32-bit byte offset from a buffer reaches its neighbour.
constexpr uint64_t kGap = uint64_t{1} << 32;
/// Once the addresses have all been used, so that millions of allocations can be live.
constexpr uint64_t kLaterGap = uint64_t{1} << 22;
/// Narrower, so that a kernel's many small blocks keep addresses below 2^48, as a GPU's do.
constexpr uint64_t kHeapGap = uint64_t{1} << 16;
constexpr uint64_t kHeapGranule = 16;

uint64_t span_of_addresses() { return address_space().end - address_space().first; }

uint64_t heap_share_of(uint64_t size) { return align_up(std::max<uint64_t>(size, 1), kHeapGranule); }

/// All that a kernel may count on.
uint64_t promised_alignment(GlobalMemory::Kind kind, uint64_t asked) {
  constexpr uint64_t kOfBuffers = 256;
  if (kind == GlobalMemory::Kind::kVariable || kind == GlobalMemory::Kind::kManagedVariable) return asked;
  return std::max(asked, kind == GlobalMemory::Kind::kHeap ? kHeapGranule : kOfBuffers);
}

}  // namespace

GlobalMemory::GlobalMemory(Variation variation)
    : variation_(variation),
      next_address_(address_space().first + variation.bits() % (span_of_addresses() / 2)),
      gap_(kGap),
      heap_limit_(kHopper.heap_bytes) {}

void GlobalMemory::use_unlikely_addresses() {
  constexpr uint64_t kOddDistance = 0x1B3D'0B40'0000;
  gap_ = kLaterGap;
  next_address_ =
      address_space().first + kOddDistance % (span_of_addresses() / 2) + variation_.bits() % (uint64_t{1} << 40);
}

bool GlobalMemory::is_device_address(uint64_t address) { return address - address_space().first < span_of_addresses(); }

uint64_t GlobalMemory::gap_around(Kind kind) const { return kind == Kind::kHeap ? kHeapGap : gap_; }

std::optional<uint64_t> GlobalMemory::find_addresses(uint64_t size, Kind kind, uint64_t alignment) {
  if (std::max(size, alignment) > span_of_addresses()) return std::nullopt;
  for (bool has_wrapped = false;;) {
    const uint64_t gap = gap_around(kind);
    uint64_t address = align_up(next_address_, std::max(alignment, gap));
    if (variation_)
      address =
          variation_.place(address + variation_.bits(allocations_.size()) % gap, promised_alignment(kind, alignment));
    const uint64_t end = address + size + gap;
    if (end > address_space().end) {
      if (std::exchange(has_wrapped, true)) return std::nullopt;
      next_address_ = address_space().first;
      gap_ = kLaterGap;
      continue;
    }
    const Region before = region_near(end - 1);
    uint64_t taken = before.base + before.size;
    if (const auto after = reservations_.lower_bound(end); after != reservations_.begin())
      taken = std::max(taken, std::prev(after)->second);
    const bool is_free = taken + gap <= address || taken + kHeapGap <= next_address_;
    next_address_ = is_free ? end : taken + gap;
    if (is_free) return address;
  }
}

std::optional<uint64_t> GlobalMemory::allocate(uint64_t size, Kind kind, std::string label, uint64_t alignment) {
  if (size > kHopper.memory_bytes - used_) return std::nullopt;
  if (kind == Kind::kManagedVariable && host_pages_ != nullptr) {
    const std::shared_ptr<std::byte> pages = host_pages_(size + alignment);
    const auto start = std::bit_cast<uint64_t>(pages.get());
    const uint64_t address = align_up(start, alignment);
    map(address, {pages, pages.get() + (address - start)}, size, kind, std::move(label));
    return address;
  }
  const uint64_t heap_share = kind == Kind::kHeap ? heap_share_of(size) : 0;
  if (heap_share > 0 && heap_used_ + heap_share > heap_limit_) return std::nullopt;
  // calloc leaves the pages of a large buffer untouched until the kernel uses them.
  std::shared_ptr<std::byte> data(static_cast<std::byte*>(std::calloc(std::max<uint64_t>(size, 1), 1)), std::free);
  const auto address = data != nullptr ? find_addresses(size, kind, alignment) : std::nullopt;
  if (!address) return std::nullopt;
  if (variation_ && kind == Kind::kHeap) variation_.fill({data.get(), size}, *address);
  used_ += size;
  heap_used_ += heap_share;
  addresses_by_host_[data.get()] = *address;
  allocations_.emplace(*address, Allocation{std::move(data), size, kind, std::move(label), kind == Kind::kHeap});
  return address;
}

std::optional<uint64_t> GlobalMemory::reserve(uint64_t size, uint64_t alignment) {
  const auto address = find_addresses(size, Kind::kBuffer, alignment);
  if (address) reservations_[*address] = *address + size;
  return address;
}

void GlobalMemory::map(uint64_t address, std::shared_ptr<std::byte> data, uint64_t size, Kind kind, std::string label) {
  addresses_by_host_[data.get()] = address;
  allocations_[address] = {
      .data = std::move(data), .size = size, .kind = kind, .label = std::move(label), .is_mapped = true};
}

void GlobalMemory::move(uint64_t address, std::shared_ptr<std::byte> data) {
  Allocation& allocation = allocations_.at(address);
  std::memcpy(data.get(), allocation.data.get(), allocation.size);
  addresses_by_host_.erase(allocation.data.get());
  addresses_by_host_[data.get()] = address;
  allocation.data = std::move(data);
  // Others can now write it unseen.
  allocation.unwritten.clear();
}

bool GlobalMemory::free(uint64_t address, Kind kind) {
  const auto found = allocations_.find(address);
  if (found == allocations_.end() || found->second.kind != kind) return false;
  if (!found->second.is_mapped) used_ -= found->second.size;
  if (kind == Kind::kHeap) heap_used_ -= heap_share_of(found->second.size);
  addresses_by_host_.erase(found->second.data.get());
  allocations_.erase(found);
  return true;
}

void GlobalMemory::mark_undefined(uint64_t address) {
  Allocation& allocation = allocations_.at(address);
  allocation.starts_undefined = true;
  allocation.unwritten = {{0, allocation.size}};
}

void GlobalMemory::mark_written(uint64_t address, uint64_t size) {
  auto& [base, allocation] = *std::prev(allocations_.upper_bound(address));
  Ranges& ranges = allocation.unwritten;
  const uint64_t begin = address - base;
  const uint64_t end = begin + size;
  auto range = ranges.upper_bound(begin);
  if (range != ranges.begin() && std::prev(range)->second > begin) --range;
  while (range != ranges.end() && range->first < end) {
    const auto [first, last] = *range;
    range = ranges.erase(range);
    if (first < begin) ranges[first] = begin;
    if (last > end) ranges[end] = last;
  }
}

void GlobalMemory::mark_unwritten(uint64_t address, uint64_t size) {
  mark_written(address, size);
  auto& [base, allocation] = *std::prev(allocations_.upper_bound(address));
  allocation.starts_undefined = true;
  allocation.unwritten[address - base] = address - base + size;
}

GlobalMemory::Listing GlobalMemory::listing_at(uint64_t address) const {
  const auto& [base, allocation] = *std::prev(allocations_.upper_bound(address));
  return allocation.listing(base);
}

Region GlobalMemory::region_near(uint64_t address) const {
  const auto after = allocations_.upper_bound(address);
  if (after == allocations_.begin()) return {};
  const auto& [base, allocation] = *std::prev(after);
  return {base, allocation.size, allocation.data.get(), allocation.kind != Kind::kReadOnly};
}

Region GlobalMemory::region_spanning(uint64_t address, uint64_t size) const {
  Region region = region_near(address);
  while (region.contains(address, 1) && !region.contains(address, size)) {
    const uint64_t end = region.base + region.size;
    const Region next = region_near(end);
    if (next.base != end || next.size == 0 || next.host != region.at(end)) break;
    region.size += next.size;
    region.writable &= next.writable;
  }
  return region;
}

std::string GlobalMemory::describe(uint64_t address) const {
  const auto after = allocations_.upper_bound(address);
  const auto name = [](const Allocation& allocation) {
    return fmt::format("{} ({} bytes)", allocation.label, allocation.size);
  };
  if (after != allocations_.begin()) {
    const auto& [base, allocation] = *std::prev(after);
    const uint64_t offset = address - base;
    if (offset < allocation.size) return fmt::format("offset {} of {}", offset, name(allocation));
    if (offset - allocation.size < gap_around(allocation.kind) / 2) {
      return fmt::format("{} bytes past the end of {}", offset - allocation.size, name(allocation));
    }
  }
  if (after != allocations_.end() && after->first - address < gap_around(after->second.kind) / 2) {
    return fmt::format("{} bytes before {}", after->first - address, name(after->second));
  }
  return address < kGap ? "a null pointer, or an address from another state space" : "in no live allocation";
}

std::vector<GlobalMemory::Listing> GlobalMemory::list() const {
  std::vector<Listing> all;
  all.reserve(allocations_.size());
  for (const auto& [address, allocation] : allocations_) all.push_back(allocation.listing(address));
  return all;
}

std::optional<GlobalMemory::Listing> GlobalMemory::holding(const std::byte* host) const {
  const auto after = addresses_by_host_.upper_bound(host);
  if (after == addresses_by_host_.begin()) return std::nullopt;
  const uint64_t address = std::prev(after)->second;
  const Listing found = allocations_.at(address).listing(address);
  return std::less()(host, static_cast<const std::byte*>(found.region.at(address + found.region.size)))
             ? std::optional(found)
             : std::nullopt;
}

void GlobalMemory::remember() {
  for (auto& [address, allocation] : allocations_)
    allocation.remembered.assign(allocation.data.get(), allocation.data.get() + allocation.size);
}

bool GlobalMemory::has_changed(uint64_t address, uint64_t size) const {
  const auto after = allocations_.upper_bound(address);
  if (after == allocations_.begin()) return false;
  const auto& [base, allocation] = *std::prev(after);
  return Region{base, allocation.remembered.size()}.contains(address, size) &&
         std::memcmp(allocation.data.get() + (address - base), &allocation.remembered[address - base], size) != 0;
}

OwnedAllocation::OwnedAllocation(GlobalMemory& memory, uint64_t size, GlobalMemory::Kind kind, std::string label,
                                 uint64_t alignment)
    : memory_(memory), kind_(kind) {
  const auto address = memory.allocate(size, kind, label, alignment);
  if (!address) {
    throw OutOfDeviceMemory(
        fmt::format("out of memory: {} needs {} bytes; the limit is what the host has, up to {} GiB in all", label,
                    size, kHopper.memory_bytes >> 30));
  }
  address_ = *address;
}

std::span<std::byte> OwnedAllocation::bytes() const {
  const Region region = memory_.region_near(address_);
  return {region.host, region.size};
}

}  // namespace ptxrun::machine
