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

/// Pointers are told from data by their values, so `memory` should use_unlikely_addresses(). Throws BadInput.
Snapshot take_snapshot(const machine::Image& image, const ir::Function& kernel, const KernelCall& call,
                       const machine::GlobalMemory& memory);

}  // namespace ptxrun::capture
