// From the host pointers in events back to the kernel's addresses and names.
#pragma once

#include "interp/machine/block.h"

namespace ptxrun::observe {

/// One allocation, or one block's shared or tensor memory.
struct Area {
  isa::Space space = isa::Space::kGlobal;  ///< kGlobal, kShared, kConst, kParam or kTensor.
  machine::Region region;                  ///< Its base is an address in that space.
  machine::Block* owner = nullptr;         ///< Of shared or tensor memory.

  size_t offset_of(const std::byte* at) const {
    return reinterpret_cast<uintptr_t>(at) - reinterpret_cast<uintptr_t>(region.host);
  }
  bool holds(const std::byte* at) const { return offset_of(at) < region.size; }
  uint64_t address_of(const std::byte* at) const { return region.base + offset_of(at); }
};

/// The area of a pointer that a thread of `block` uses. Nothing for local memory, which LocalMemory::address_of()
/// reads.
std::optional<Area> area_of(machine::Block& block, const std::byte* at);

/// The name in the source, less the function that it may be declared in.
std::string source_name_of(const ir::Variable& variable);

/// Such as "offset 8 of shared variable 'tile'" or "offset 4 of buffer 'x' (64 bytes)".
std::string describe(machine::Block& block, uint32_t thread, const std::byte* at);

}  // namespace ptxrun::observe
