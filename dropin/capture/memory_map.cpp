#include "dropin/capture/memory_map.h"

#include "interp/globals.h"

namespace ptxrun::capture {
namespace {

using machine::GlobalMemory;

/// Programs do form pointers a little outside their buffers, such as for indexes that start at 1.
constexpr uint64_t kNearby = 4096;

}  // namespace

std::optional<texture::Descriptor> MappedRange::descriptor() const {
  using texture::Descriptor;
  if (kind != GlobalMemory::Kind::kReadOnly || parts.front().size != sizeof(Descriptor)) return std::nullopt;
  const auto found = load_as<Descriptor>(parts.front().host);
  if (found.kind != Descriptor::Kind::kTexture && found.kind != Descriptor::Kind::kSurface) return std::nullopt;
  return found;
}

MemoryMap::MemoryMap(const GlobalMemory& memory, const machine::Image& image) {
  MappedRange* last = nullptr;
  for (const GlobalMemory::Allocation* allocation : memory.list()) {
    const machine::Region& region = allocation->region;
    if (region.base == image.constant_bank()) continue;
    uint64_t unwritten = 0;
    allocation->shadow.for_each_unwritten(region.base, region.size,
                                          [&](uint64_t, uint64_t size) { unwritten += size; });
    if (last == nullptr || last->end() != region.base)
      last = &(ranges_[region.base] = {{}, allocation->kind, nullptr, true});
    last->parts.push_back(region);
    last->is_unwritten &= allocation->shadow.starts_undefined && unwritten == region.size;
  }
  for (const ir::Variable* variable : static_variables_of(image.program())) {
    if (variable->size == 0) continue;
    const uint64_t address = image.generic_address_of(*variable);
    ranges_[address] = {
        {{address, variable->size, memory.region_near(address).at(address)}}, GlobalMemory::Kind::kVariable, variable};
  }
  if (ranges_.empty()) return;
  lowest_ = ranges_.begin()->first - kNearby;
  span_ = ranges_.rbegin()->second.end() + kNearby - lowest_;
}

const MappedRange* MemoryMap::nearest(uint64_t word) const {
  // The host's addresses are close together, and what lies near one is something else.
  const uint64_t reach = machine::is_device_address(word) ? kNearby : 0;
  const auto after = ranges_.upper_bound(word);
  if (after != ranges_.begin() && word <= std::prev(after)->second.end() + reach) return &std::prev(after)->second;
  return after != ranges_.end() && after->first - word <= reach ? &after->second : nullptr;
}

}  // namespace ptxrun::capture
