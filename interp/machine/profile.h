#pragma once

#include <cstdint>

#include "interp/isa/target.h"

namespace ptxrun::machine {

/// What sets one GPU apart from another, as far as a kernel can tell.
struct Profile {
  isa::Architecture architecture;
  uint32_t multiprocessors;
  uint32_t blocks_per_multiprocessor;
  uint32_t warps_per_multiprocessor;
  uint32_t max_cluster_blocks;
  uint32_t portable_cluster_blocks;  ///< More has to be asked for through the Driver API.
  uint32_t reserved_shared_bytes;    ///< The system's; a block's variables come after them.
  uint32_t reserved_shared_bytes_in_use;
  uint32_t shared_granule;
  uint32_t default_shared_bytes;  ///< More has to be asked for through the Driver API.
  uint32_t max_shared_bytes;
  uint32_t max_stack_bytes;
  uint32_t default_stack_bytes;  ///< More has to be asked for through the Driver API.
  uint32_t parameter_base;       ///< The .param address of a kernel's first parameter.
  uint64_t heap_bytes;
  uint64_t memory_bytes;
};

/// An H100 SXM.
constexpr Profile kHopper = {
    .architecture = {90, 'a'},
    .multiprocessors = 132,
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
    .parameter_base = 0x210,
    .heap_bytes = uint64_t{8} << 20,
    .memory_bytes = uint64_t{80} << 30,
};

}  // namespace ptxrun::machine
