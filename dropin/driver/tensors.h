// Memory for PyTorch's tensors: an allocation of the exact size for each, so that an overrun is a fault.
#pragma once

#include "dropin/driver/memory.h"
#include "dropin/extensions.h"

namespace ptxrun::dropin {

inline PtxrunExchange& exchange() { return of_this_thread<PtxrunExchange>(); }

/// The size of the tensor that starts here, whose release will then be reported; 0 for any other address.
size_t watch_tensor(CUdeviceptr address);
void report_release(uint64_t id);
/// Moves as many reports as fit to the calling thread's exchange.
void collect_releases();

}  // namespace ptxrun::dropin
