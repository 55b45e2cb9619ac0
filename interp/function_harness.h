#pragma once

#include <memory>

#include "interp/ir/program.h"

namespace ptxrun {

/// A module whose last function is a kernel that calls `function`, and can be launched in that function's loaded
/// program. The kernel takes the inputs, and then an address for each result. An input of unknown size gets
/// `open_size` bytes.
std::unique_ptr<const ir::Module> harness_for(const ir::Function& function, uint64_t open_size);

}  // namespace ptxrun
