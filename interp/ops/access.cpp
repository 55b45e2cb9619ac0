#include "interp/ops/access.h"

namespace ptxrun::ops {

void announce_elements(const Op& op, const Step& step, machine::WarpAccess access, uint32_t elements) {
  constexpr uint32_t kWidestStore = 32;
  std::array<std::byte, size_t{machine::kWarpSize} * kWidestStore> stored;
  if (access.direction == machine::Direction::kWrite && access.size <= kWidestStore) {
    const size_t size = access.size / elements;
    for (size_t i = 0; i < elements; ++i) {
      const Slot& slot = op.slots[i];
      const auto* const cells = step.registers.cells<std::byte>(slot, access.warp);
      for (size_t lane = 0; lane < machine::kWarpSize; ++lane) {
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
