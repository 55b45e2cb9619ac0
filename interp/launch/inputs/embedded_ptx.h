// The PTX that a GPU takes from a fatbin or a cubin. A damaged one throws BadInput.
#pragma once

#include "interp/launch/inputs/fatbin.h"
#include "interp/launch/launch.h"

namespace ptxrun {

/// Where a host's object file keeps fatbins: those that are complete, and those of `nvcc -rdc`.
constexpr std::string_view kCodeSection = ".nv_fatbin";
constexpr std::string_view kRelocatableCodeSection = "__nv_relfatbin";

struct EmbeddedPtx {
  std::vector<PtxFile> files = {};  ///< A linked cubin has several.
  std::string why_missing = {};     ///< Why there are none, and how to get some.
  /// How the PTX differs from the machine code beside it, which a GPU would run.
  std::string mismatch = {};
  bool is_from_cubin = false;
};

/// The PTX in a cubin has lost its source lines. A search through many modules need not take the time to recover them.
enum class SourceLines : uint8_t { kRecovered, kAsFound };

/// The files are named after their source if the fatbin tells it, and otherwise `name`.
EmbeddedPtx ptx_in_fatbin(std::vector<fatbin::Entry> entries, const std::string& name, const isa::Profile& gpu,
                          SourceLines lines = SourceLines::kRecovered);
EmbeddedPtx ptx_in_cubin(std::string_view cubin, const std::string& name, SourceLines lines = SourceLines::kRecovered);

/// CUDA 12.4's libcudadevrt.a has PTX for this GPU, which calls into NVIDIA's driver and so cannot be linked.
inline bool is_nvidias_device_runtime(const PtxFile& file) { return contains(file.text, "__cuda_syscall_cnpv2"); }

}  // namespace ptxrun
