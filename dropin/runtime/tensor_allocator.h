// PyTorch's allocator tells nobody a tensor's size, so its cache is switched off and its calls are recognized by their
// return address.
#pragma once

namespace ptxrun::runtime {

/// Whether this return address is in the library that ptxrunServeAllocator named.
bool is_tensor_allocator(const void* caller);

}  // namespace ptxrun::runtime
