// How much memory the device has. It is the host's, so it may be less than a GPU's.
#pragma once

#include <cstdint>
#include <memory>

namespace ptxrun::dropin {

/// Called by cuInit. What the host has in use by then is never free, like what other processes hold on a GPU.
void measure_capacity();

uint64_t total_memory();
uint64_t used_memory();
/// This much can be allocated, and written to.
uint64_t free_memory();

/// Refuses an allocation that does not fit beside the others.
void require_room(uint64_t size);
/// Does so for memory that GlobalMemory does not allocate, which counts as used while the result lives.
std::shared_ptr<void> take_room(uint64_t size);

}  // namespace ptxrun::dropin
