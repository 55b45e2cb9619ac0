#include "interp/machine/global_memory.h"

#include <fmt/format.h>

#include <algorithm>

#include "interp/machine/profile.h"

namespace ptxrun::machine {
namespace {

constexpr uint64_t kFirstAddress = 0x1000'0000'0000;
/// Wide enough that no 32-bit byte offset from a buffer reaches its neighbour.
constexpr uint64_t kGap = uint64_t{1} << 32;
/// Narrower, so that a kernel's many small blocks keep addresses below 2^48, as a GPU's do.
constexpr uint64_t kHeapGap = uint64_t{1} << 16;
constexpr uint64_t kHeapGranule = 16;

uint64_t gap_around(GlobalMemory::Kind kind) { return kind == GlobalMemory::Kind::kHeap ? kHeapGap : kGap; }

/// All that a kernel may count on.
uint64_t promised_alignment(GlobalMemory::Kind kind, uint64_t asked) {
  constexpr uint64_t kOfBuffers = 256;
  if (kind == GlobalMemory::Kind::kVariable) return asked;
  return std::max(asked, kind == GlobalMemory::Kind::kHeap ? kHeapGranule : kOfBuffers);
}

}  // namespace

GlobalMemory::GlobalMemory(Variation variation)
    : variation_(variation), next_address_(kFirstAddress + variation.bits() % (2 * kFirstAddress)) {}

std::optional<uint64_t> GlobalMemory::allocate(uint64_t size, Kind kind, std::string label, uint64_t alignment) {
  if (size > kHopper.memory_bytes - used_) return std::nullopt;
  const uint64_t heap_share = kind == Kind::kHeap ? align_up(size, kHeapGranule) : 0;
  if (heap_share > kHopper.heap_bytes - heap_used_) return std::nullopt;
  // calloc leaves the pages of a large buffer untouched until the kernel uses them.
  std::unique_ptr<std::byte, Free> data(static_cast<std::byte*>(std::calloc(std::max<uint64_t>(size, 1), 1)));
  if (data == nullptr) return std::nullopt;
  uint64_t address = align_up(next_address_, std::max(alignment, gap_around(kind)));
  if (variation_) {
    address = variation_.place(address + variation_.bits(allocations_.size()) % gap_around(kind),
                               promised_alignment(kind, alignment));
    if (kind == Kind::kHeap) variation_.fill({data.get(), size}, address);
  }
  next_address_ = address + size + gap_around(kind);
  used_ += size;
  heap_used_ += heap_share;
  addresses_by_host_[data.get()] = address;
  allocations_.emplace(address, Allocation{std::move(data), size, kind, std::move(label), kind == Kind::kHeap});
  return address;
}

bool GlobalMemory::free(uint64_t address, Kind kind) {
  const auto found = allocations_.find(address);
  if (found == allocations_.end() || found->second.kind != kind) return false;
  used_ -= found->second.size;
  if (kind == Kind::kHeap) heap_used_ -= align_up(found->second.size, kHeapGranule);
  addresses_by_host_.erase(found->second.data.get());
  allocations_.erase(found);
  return true;
}

Region GlobalMemory::region_near(uint64_t address) const {
  const auto after = allocations_.upper_bound(address);
  if (after == allocations_.begin()) return {};
  const auto& [base, allocation] = *std::prev(after);
  return {base, allocation.size, allocation.data.get(), allocation.kind != Kind::kReadOnly};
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
  const auto address = memory.allocate(size, kind, std::move(label), alignment);
  if (!address) throw std::bad_alloc();
  address_ = *address;
}

std::span<std::byte> OwnedAllocation::bytes() const {
  const Region region = memory_.region_near(address_);
  return {region.host, region.size};
}

}  // namespace ptxrun::machine
