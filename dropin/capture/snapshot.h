// Turns a launch that a program is about to make into one that stands alone.
#pragma once

#include "interp/kernel_call.h"
#include "interp/launch/launch.h"
#include "interp/machine/image.h"

namespace ptxrun::capture {

struct Snapshot {
  Launch launch;
  std::vector<std::string> warnings;  ///< How it may differ from the program's.
};

/// Only the bytes that the interpreter's encoding of a tensor map would give are taken for one.
std::optional<isa::TensorMap> emulated_tensor_map_in(std::span<const std::byte, isa::TensorMap::kBytes> bytes);

/// Pointers are told from data by their values, so `memory` should use_unlikely_addresses(). Throws BadInput.
Snapshot take_snapshot(const machine::Image& image, const ir::Function& kernel, const KernelCall& call,
                       const machine::GlobalMemory& memory);

}  // namespace ptxrun::capture
