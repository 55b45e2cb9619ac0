// What one warp instruction's accesses cost on Hopper.
#pragma once

#include <span>

#include "interp/observe/touches.h"

namespace ptxrun::observe {

struct Cost {
  uint32_t actual = 0;
  uint32_t ideal = 0;
};

/// The 32-byte sectors of global memory that are touched, and the fewest that could hold as many bytes.
Cost sectors_of(std::span<const Touch> touches);

/// How a shared access that is wider than a bank is split among passes.
enum class Pairing : uint8_t {
  kNever,
  kOfEqualAddresses,  ///< Plain loads: two lanes that want the same bytes count as one, if all pair up alike.
};

/// The passes through the 32 banks of shared memory, and how many it would take with no conflict.
Cost wavefronts_of(std::span<const Touch> touches, uint32_t bytes_per_lane, Pairing pairing);

}  // namespace ptxrun::observe
