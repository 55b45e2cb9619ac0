#include "interp/machine/address_names.h"

#include <fmt/format.h>

namespace ptxrun::machine {

std::string describe_address(const GlobalMemory& memory, uint64_t address) {
  using Allocation = GlobalMemory::Allocation;
  const auto name = [](const Allocation& allocation) {
    return fmt::format("{} ({} bytes)", allocation.label, allocation.region.size);
  };
  const auto is_near = [&](const Allocation& allocation, uint64_t distance) {
    return distance < memory.addresses.gap(allocation.kind == GlobalMemory::Kind::kHeap) / 2;
  };
  if (const Allocation* before = memory.at_or_before(address)) {
    const uint64_t offset = address - before->region.base;
    if (offset < before->region.size) return fmt::format("offset {} of {}", offset, name(*before));
    if (is_near(*before, offset - before->region.size))
      return fmt::format("{} bytes past the end of {}", offset - before->region.size, name(*before));
  }
  if (const Allocation* after = memory.after(address);
      after != nullptr && is_near(*after, after->region.base - address))
    return fmt::format("{} bytes before {}", after->region.base - address, name(*after));
  return address < AddressAllocator::kFirstGap ? "a null pointer, or an address from another state space"
                                               : "in no live allocation";
}

}  // namespace ptxrun::machine
