#include "interp/machine/address_allocator.h"

#include <utility>

#include "interp/machine/address_space.h"

namespace ptxrun::machine {
namespace {

/// The gap once the addresses have all been used, so that millions of allocations can be live.
constexpr uint64_t kLaterGap = uint64_t{1} << 22;
/// The heap's gap is narrow, so that many small blocks keep addresses below 2^48, as a GPU's do.
constexpr uint64_t kHeapGap = uint64_t{1} << 16;

}  // namespace

AddressAllocator::AddressAllocator(Variation variation)
    : variation_(variation), next_address_(address_space().first + variation.bits() % (address_space().size() / 2)) {}

void AddressAllocator::use_unlikely_addresses() {
  constexpr uint64_t kOddDistance = 0x1B3D'0B40'0000;
  gap_ = kLaterGap;
  next_address_ =
      address_space().first + kOddDistance % (address_space().size() / 2) + variation_.bits() % (uint64_t{1} << 40);
}

uint64_t AddressAllocator::gap(bool is_heap) const { return is_heap ? kHeapGap : gap_; }

std::optional<uint64_t> AddressAllocator::find(const Request& request, const EndBefore& end_before) {
  if (std::max(request.size, request.alignment) > address_space().size()) return std::nullopt;
  for (bool has_wrapped = false;;) {
    const uint64_t gap = this->gap(request.is_heap);
    uint64_t address = align_up(next_address_, std::max(request.alignment, gap));
    if (variation_)
      address = variation_.place(address + variation_.bits(request.key) % gap, request.guaranteed_alignment);
    const uint64_t end = address + request.size + gap;
    if (end > address_space().end) {
      if (std::exchange(has_wrapped, true)) return std::nullopt;
      next_address_ = address_space().first;
      gap_ = kLaterGap;
      continue;
    }
    uint64_t taken = end_before(end - 1);
    if (const auto after = reservations_.lower_bound(end); after != reservations_.begin())
      taken = std::max(taken, std::prev(after)->second);
    const bool is_free = taken + gap <= address || taken + kHeapGap <= next_address_;
    next_address_ = is_free ? end : taken + gap;
    if (is_free) return address;
  }
}

}  // namespace ptxrun::machine
