#include "interp/isa/profile.h"

#include <algorithm>

#include "support/bytes.h"

namespace ptxrun::isa {

uint64_t Limits::occupancy(uint64_t warps, uint64_t shared_bytes) const {
  const uint64_t taken = align_up(reserved_shared_bytes + shared_bytes, shared_granule);
  return std::min<uint64_t>(
      {blocks_per_multiprocessor, warps_per_multiprocessor / warps, shared_bytes_per_multiprocessor() / taken});
}

const Profile& default_profile() {
  static constexpr Profile kH100Sxm = {
      .name = "NVIDIA H100",
      .generation = "Hopper",
      .architecture = {90, 'a'},
      .limits = {.multiprocessors = 132,
                 .blocks_per_multiprocessor = 32,
                 .warps_per_multiprocessor = 64,
                 .max_cluster_blocks = 16,
                 .portable_cluster_blocks = 8,
                 .reserved_shared_bytes = 1024,
                 .reserved_shared_bytes_in_use = 288,
                 .shared_granule = 128,
                 .default_shared_bytes = 48 * 1024,
                 .max_shared_bytes = 227 * 1024,
                 .max_stack_bytes = 512 * 1024,
                 .default_stack_bytes = 1024,
                 .heap_bytes = uint64_t{8} << 20,
                 .memory_bytes = uint64_t{80} << 30},
      .tensor_arithmetic = {.half = {16, 25, -133, -21},
                            .tf32 = {8, 25, -133, -21},
                            .fp8 = {32, 13, -133, -21},
                            .has_fp8_mma = false},
      .compiler = {.contracts = true, .has_local_atomics = true, .parameter_base = 0x210},
  };
  return kH100Sxm;
}

}  // namespace ptxrun::isa
