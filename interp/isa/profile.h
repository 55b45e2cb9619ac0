// The GPU that a program runs on, as data. A loaded program carries a copy, so nothing else names a particular GPU.
#pragma once

#include <cstdint>
#include <string_view>

#include "interp/isa/target.h"
#include "interp/numerics/tensor_arithmetic.h"

namespace ptxrun::isa {

/// The sizes that a kernel or the Driver API can tell.
struct Limits {
  uint32_t multiprocessors;
  uint32_t blocks_per_multiprocessor;
  uint32_t warps_per_multiprocessor;
  uint32_t max_cluster_blocks;
  uint32_t portable_cluster_blocks;  ///< A larger cluster has to be asked for through the Driver API.
  uint32_t reserved_shared_bytes;    ///< The system keeps these at the start of each block's shared memory.
  uint32_t reserved_shared_bytes_in_use;
  uint32_t shared_granule;
  uint32_t default_shared_bytes;  ///< More has to be asked for through the Driver API.
  uint32_t max_shared_bytes;
  uint32_t max_stack_bytes;
  uint32_t default_stack_bytes;  ///< More has to be asked for through the Driver API.
  uint64_t heap_bytes;
  uint64_t memory_bytes;

  uint32_t shared_bytes_per_multiprocessor() const { return max_shared_bytes + reserved_shared_bytes; }
  /// The blocks that one multiprocessor holds at once, by their warps and shared memory. Registers may allow fewer,
  /// but only the GPU's compiler knows how many a kernel takes.
  uint64_t occupancy(uint64_t warps, uint64_t shared_bytes) const;
};

/// What the driver's compiler decides, and not the hardware.
struct CompilerModel {
  bool contracts;           ///< It fuses `mul` with `add`, as it does above optimization level 0.
  bool has_local_atomics;   ///< It adds a path for atomics whose generic address turns out to be local.
  uint32_t parameter_base;  ///< The .param address of a kernel's first parameter.
};

struct Profile {
  std::string_view name;        ///< Of the product, as the Driver API gives it.
  std::string_view generation;  ///< The architecture's name in messages.
  Architecture architecture;
  Limits limits;
  numerics::TensorArithmetic tensor_arithmetic;
  CompilerModel compiler;

  Profile with_contraction(bool contracts) const {
    Profile changed = *this;
    changed.compiler.contracts = contracts;
    return changed;
  }
};

const Profile& default_profile();

}  // namespace ptxrun::isa
