// The device runtime's functions for synchronizing a grid, which numba calls.
#pragma once

#include "dropin/driver/images.h"

namespace ptxrun::dropin {

/// Adds their PTX if a file names them, since NVIDIA's library has only machine code.
void link_grid_groups(Sources& sources);

}  // namespace ptxrun::dropin
