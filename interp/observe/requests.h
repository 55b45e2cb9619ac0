// What one warp instruction's accesses cost on the GPU.
#pragma once

#include "interp/observe/touches.h"

namespace ptxrun::observe {

/// A count of sectors or wavefronts, and the least that the same data could need.
struct Cost {
  uint32_t actual = 0;
  uint32_t ideal = 0;
};

/// The 32-byte sectors of global memory that are touched, and the fewest that could hold as many bytes.
Cost sectors_of(std::span<const Touch> touches);

/// How shared memory serves lanes that access the same bytes.
enum class Sharing : uint8_t {
  kNone,   ///< Each takes a pass of its own, as for atomics.
  kWords,  ///< One pass serves them.
  kPairs,  ///< As kWords, and a wide load serves twice the lanes in a pass if they all pair up alike.
};

/// The passes through the 32 banks of shared memory, and how many it would take with no conflict.
Cost wavefronts_of(std::span<const Touch> touches, uint32_t bytes_per_lane, Sharing sharing);

}  // namespace ptxrun::observe
