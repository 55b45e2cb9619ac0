#pragma once

#include "debug/inspect/viewpoint.h"

namespace ptxrun::debug {

/// For `info lanes`: a line for each group of the warp's lanes, with where it stands and what it waits for. A star
/// marks the chosen thread's.
std::string format_divergence(const Viewpoint& view);
/// For `info warps`: the same for the whole block. Neighbouring warps that stand alike share their lines.
std::string format_warps(const Viewpoint& view);

}  // namespace ptxrun::debug
