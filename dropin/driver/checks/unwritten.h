// Which bytes of memory nothing has written, for the work that is not a kernel. Any address may be in the program's
// ordinary memory, all of which counts as written.
#pragma once

#include "dropin/driver/api.h"

namespace ptxrun::dropin {

void mark_written(CUdeviceptr address, size_t size);
/// Follows each row of a copy, once its bytes have moved.
void carry_unwritten(CUdeviceptr to, CUdeviceptr from, size_t size);

}  // namespace ptxrun::dropin
