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

/// What lanes gain by wanting the same bytes of shared memory.
enum class Sharing : uint8_t {
  kNone,   ///< Atomics: each takes its turn.
  kWords,  ///< One pass serves them.
  kPairs,  ///< Plain loads: also, a wide access serves twice the lanes at once if all of them pair up alike.
};

/// The passes through the 32 banks of shared memory, and how many it would take with no conflict.
Cost wavefronts_of(std::span<const Touch> touches, uint32_t bytes_per_lane, Sharing sharing);

}  // namespace ptxrun::observe
