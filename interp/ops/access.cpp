#include "interp/ops/access.h"

namespace ptxrun::ops {
namespace {

/// Whether the addresses of a whole warp are all as good as the first, which is at `pointers[0]`.
template <class Base>
bool follow_first(const machine::Accessor& accessor, const Base* bases, WarpPointers& pointers) {
  const auto [region, starts] = accessor.last_region();
  const uint64_t first = reinterpret_cast<uintptr_t>(pointers[0]) - reinterpret_cast<uintptr_t>(region);
  if (first >= starts || accessor.is_logged()) return false;
  uint64_t distances = 0;
  uint64_t signs = 0;  // Baseline vectors cannot compare 64 bits.
  WarpCells<uint64_t> offsets;
  for (uint32_t lane = 0; lane < kWarpSize; ++lane) {
    const uint64_t distance = uint64_t{bases[lane]} - bases[0];
    offsets[lane] = first + distance;
    distances |= distance;
    signs |= offsets[lane] | (starts - 1 - offsets[lane]);
  }
  if (signs >> 63 != 0 || (distances & (accessor.size() - 1)) != 0) return false;
  for (uint32_t lane = 0; lane < kWarpSize; ++lane) pointers[lane] = region + offsets[lane];
  return true;
}

}  // namespace

void find_pointers(machine::Accessor& accessor, const Step& step, const Slot& base, uint64_t offset, uint32_t warp,
                   WarpPointers& pointers) {
  const Lanes lanes = step.threads[warp];
  const auto find = [&](const auto* bases) {
    for (const uint32_t lane : SetBits(lanes)) {
      pointers[lane] = accessor.at(warp * kWarpSize + lane, bases[lane] + offset);
      if (lane == 0 && lanes == kAllLanes && follow_first(accessor, bases, pointers)) return;
    }
  };
  base.cell_size == sizeof(uint64_t) ? find(step.registers.cells<uint64_t>(base, warp))
                                     : find(step.registers.cells<uint32_t>(base, warp));
}

Lanes lanes_to_take_together(Lanes lanes, const WarpPointers& pointers) {
  for (const uint32_t lane : SetBits(lanes)) {
    const Lanes own = Lanes{1} << lane;
    if (pointers[lane] == nullptr) return lane == machine::lowest(lanes) ? own : lanes & (own - 1);
  }
  return lanes;
}

void announce_elements(const Op& op, const Step& step, machine::WarpAccess access, uint32_t elements) {
  constexpr uint32_t kWidestStore = 32;
  std::array<std::byte, size_t{kWarpSize} * kWidestStore> stored;
  if (access.direction == Direction::kWrite && elements == 1 && access.size == op.slots[0].cell_size) {
    access.stored = step.registers.cells<std::byte>(op.slots[0], access.warp);
  } else if (access.direction == Direction::kWrite && access.size <= kWidestStore) {
    const size_t size = access.size / elements;
    for (size_t i = 0; i < elements; ++i) {
      const Slot& slot = op.slots[i];
      const auto* const cells = step.registers.cells<std::byte>(slot, access.warp);
      for (size_t lane = 0; lane < kWarpSize; ++lane) {
        std::byte* const to = &stored[lane * access.size + i * size];
        // The usual size is worth a copy that needs no call.
        size == 4 ? std::memcpy(to, cells + lane * slot.cell_size, 4)
                  : std::memcpy(to, cells + lane * slot.cell_size, size);
      }
    }
    access.stored = stored.data();
  }
  announce(step, access);
}

}  // namespace ptxrun::ops
