#include "interp/observe/touches.h"

#include "interp/observe/area.h"

namespace ptxrun::observe {

using isa::Space;
using machine::Direction;
using machine::kWarpSize;

void add_touches(std::vector<Touch>& touches, machine::Block& block, const machine::WarpAccess& access) {
  std::optional<Area> area;
  for (const uint32_t lane : machine::SetBits(access.lanes)) {
    const std::byte* const at = access.at[lane];
    if (const auto local = block.local.address_of(access.warp * kWarpSize + lane, at)) {
      touches.push_back({access.direction, Space::kLocal, lane, access.size, *local});
      continue;
    }
    if (!area || !area->holds(at)) area = area_of(block, at).value();
    const bool is_remote = area->owner != nullptr && area->owner != &block;
    touches.push_back(
        {access.direction, is_remote ? Space::kCluster : area->space, lane, access.size, area->address_of(at)});
  }
}

void add_touches(std::vector<Touch>& touches, machine::Block& block, const machine::AsyncCopy& copy) {
  const auto add = [&](Direction direction, std::byte* at) {
    machine::WarpCells<std::byte*> cells;
    cells[copy.thread % kWarpSize] = at;
    add_touches(touches, block,
                {direction, copy.size, copy.thread / kWarpSize, machine::Lanes{1} << copy.thread % kWarpSize, cells});
  };
  if (copy.from != nullptr) add(Direction::kRead, const_cast<std::byte*>(copy.from));
  add(copy.reduces ? Direction::kAtomic : Direction::kWrite, copy.to);
}

}  // namespace ptxrun::observe
