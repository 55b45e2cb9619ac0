// What one warp instruction's accesses cost on the GPU.
#pragma once

#include "interp/observe/touches.h"

namespace ptxrun::observe {

/// Other instructions access memory in ways that the manual leaves open, or through units of their own.
inline bool makes_requests(const ir::Instruction& instruction) {
  const bool is_small_copy = instruction.has(Effect::kCopyQueue) && !instruction.has(Effect::kMbarrier);
  const bool is_passing_parameter = instruction.mnemonic->space() == isa::Space::kParam;
  return (is_data_access(instruction) && !is_passing_parameter) || is_small_copy ||
         instruction.mnemonic->family() == Family::kMatrix;
}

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

/// How many lanes the banks serve at a time.
uint32_t lanes_per_group(std::span<const Touch> touches, uint32_t bytes_per_lane, Sharing sharing);
/// The passes through the 32 banks of shared memory, and how many it would take with no conflict.
Cost wavefronts_of(std::span<const Touch> touches, uint32_t lanes_per_pass, Sharing sharing);

}  // namespace ptxrun::observe
