// PTX with no .version and no .target.
#pragma once

#include "interp/launch/launch.h"

namespace ptxrun {

/// A snippet gets the header under which it has the fewest errors. The older ones allow `shfl` and `vote` with no
/// `.sync`, and registers outside functions. It goes on the first line, so that line numbers stay as they are.
void add_header_if_missing(PtxFile& file);

}  // namespace ptxrun
