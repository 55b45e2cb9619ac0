#pragma once

#include "equiv/layout.h"

namespace ptxrun::equiv {

/// Appends a kernel to `file`, and returns its name. Each of its threads calls `function` on its own elements of
/// arrays. The kernel takes an array's address for each result and then each parameter, which are the first `regions`.
std::string append_batch_harness(PtxFile& file, const ir::Function& function, std::span<const Region> regions);

}  // namespace ptxrun::equiv
