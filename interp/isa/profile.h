// The GPU that a program runs on, as data. A loaded program carries a copy, so nothing else names a particular GPU.
#pragma once

#include <compare>
#include <cstdint>
#include <span>
#include <string_view>

#include "interp/isa/target.h"
#include "interp/numerics/tensor_arithmetic.h"

namespace ptxrun::isa {

/// The sizes that a kernel or the Driver API can tell.
struct Limits {
  uint32_t multiprocessors;
  uint32_t blocks_per_multiprocessor;
  uint32_t warps_per_multiprocessor;
  uint32_t registers_per_multiprocessor;
  uint32_t max_cluster_blocks;       ///< Zero for a GPU that has no clusters.
  uint32_t portable_cluster_blocks;  ///< A larger cluster has to be asked for through the Driver API.
  uint32_t reserved_shared_bytes;    ///< The system keeps these at the start of each block's shared memory.
  uint32_t reserved_shared_bytes_in_use;
  uint32_t shared_granule;
  uint32_t default_shared_bytes;  ///< More has to be asked for through the Driver API.
  uint32_t max_shared_bytes;
  /// A multiprocessor can set aside these many KiB of its cache as shared memory, as far as it has so much.
  std::span<const uint32_t> carveouts;
  uint32_t max_stack_bytes;
  uint32_t default_stack_bytes;  ///< More has to be asked for through the Driver API.
  uint64_t heap_bytes;
  uint64_t memory_bytes;

  bool has_clusters() const { return max_cluster_blocks != 0; }
  uint32_t shared_bytes_per_multiprocessor() const { return max_shared_bytes + reserved_shared_bytes; }
  /// The blocks that one multiprocessor holds at once, by their warps and shared memory. Registers may allow fewer,
  /// but only the GPU's compiler knows how many a kernel takes.
  uint64_t occupancy(uint64_t warps, uint64_t shared_bytes) const;
};

/// What the Driver API and NVML report of the product. No kernel's result depends on it.
struct Board {
  uint32_t clock_kilohertz;
  uint32_t memory_clock_kilohertz;
  uint32_t memory_bus_bits;
  uint32_t l2_bytes;
  uint32_t max_persisting_l2_bytes;  ///< Zero for a GPU that has no access policies.
  uint32_t cores_per_multiprocessor;
  uint32_t f32_to_f64_speed;
  uint32_t copy_engines;
  bool has_ecc = false;
  bool is_integrated = false;    ///< It shares the host's memory.
  bool has_peer_access = false;  ///< Two of them can reach each other's memory.
  bool has_nvlink = false;       ///< Peers are then joined by NVLink, which has native atomics, and not by PCIe.
  bool has_multicast = false;    ///< Peers are joined by a switch that serves multicast objects.
};

/// A release of NVIDIA's compiler, by its CUDA version. interp/isa/compilers.h says how releases differ.
struct CompilerRelease {
  uint16_t major_version = 0;
  uint16_t minor_version = 0;

  auto operator<=>(const CompilerRelease&) const = default;
};
constexpr CompilerRelease kNewestCompiler{13, 5};

/// A way in which a compiler contradicts the manual. interp/isa/compilers.h lists them.
enum class Departure : uint8_t;

/// What the compiler decides, and not the hardware.
struct CompilerModel {
  bool contracts;           ///< It fuses `mul` with `add`, as it does above optimization level 0.
  bool has_local_atomics;   ///< It adds a path for atomics whose generic address turns out to be local.
  uint32_t parameter_base;  ///< The .param address of a kernel's first parameter.
  CompilerRelease release = kNewestCompiler;
  uint64_t mended = 0;  ///< A bit for each Departure of the release that gives way to the manual.
};

enum class Microarchitecture : uint8_t { kTuring, kAmpere, kAda, kHopper, kBlackwell, kRubin };
/// Its name in messages.
std::string_view format_as(Microarchitecture generation);

struct Profile {
  std::string_view id;    ///< What `--gpu` and cases call it.
  std::string_view name;  ///< Of the product, as the Driver API gives it.
  Microarchitecture generation;
  Architecture architecture;  ///< With the suffix 'a' if it has features of its own.
  bool is_measured = false;   ///< ptxrun's results have been compared with those of such a GPU.
  Limits limits;
  Board board;
  numerics::TensorArithmetic tensor_arithmetic;
  CompilerModel compiler;

  /// Whether its driver compiles PTX that has this `.target`.
  bool loads(Architecture target) const;

  Profile with_contraction(bool contracts) const {
    Profile changed = *this;
    changed.compiler.contracts = contracts;
    return changed;
  }
  /// This GPU, with the choices of compiler that were made for another.
  Profile with_compiler_of(const Profile& other) const {
    Profile changed = with_contraction(other.compiler.contracts);
    changed.compiler.release = other.compiler.release;
    changed.compiler.mended = other.compiler.mended;
    return changed;
  }
};

/// In order of architecture. The first of each architecture is the one that `sm_NN` names.
std::span<const Profile> all_profiles();
const Profile& default_profile();
/// By its id or its architecture, as in "l40s" or "sm_89"; null if there is none.
const Profile* find_profile(std::string_view name);
/// Likewise, but throws BadInput with the names that there are.
const Profile& profile_named(std::string_view name);

}  // namespace ptxrun::isa
