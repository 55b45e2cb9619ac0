#pragma once

#include <algorithm>

#include "interp/machine/profile.h"
#include "support/bytes.h"

namespace ptxrun::machine {

/// What warps and shared memory allow. Registers may allow fewer, but only the GPU's compiler knows their number.
constexpr uint64_t blocks_per_multiprocessor(uint64_t warps, uint64_t shared_bytes) {
  const uint64_t taken = align_up(kHopper.reserved_shared_bytes + shared_bytes, kHopper.shared_granule);
  return std::min<uint64_t>({kHopper.blocks_per_multiprocessor, kHopper.warps_per_multiprocessor / warps,
                             (kHopper.max_shared_bytes + kHopper.reserved_shared_bytes) / taken});
}

}  // namespace ptxrun::machine
