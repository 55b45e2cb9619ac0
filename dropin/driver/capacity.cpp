#include "dropin/driver/capacity.h"

#include <fmt/format.h>

#include <algorithm>

#include "dropin/driver/host_limits.h"
#include "dropin/driver/memory.h"

namespace ptxrun::dropin {
namespace {

struct Capacity {
  uint64_t total = 0;
  uint64_t usable = 0;
  uint64_t headroom = 0;  ///< Left for the program and the interpreter.
  uint64_t taken = 0;     ///< What take_room has handed out.

  uint64_t used() const { return device_memory().used() + taken; }
  uint64_t unused() const { return usable - std::min(used(), usable); }
};

/// Reports are in whole pages of a GPU's size.
uint64_t in_whole_pages(uint64_t bytes) {
  constexpr uint64_t kPage = 2 << 20;
  return bytes / kPage * kPage;
}

}  // namespace

void measure_capacity() {
  constexpr uint64_t kMinHeadroom = 512 << 20;
  const HostLimits host = host_limits();
  const uint64_t total = in_whole_pages(std::min(host.total, device_limits().memory_bytes));
  const uint64_t headroom = std::max(host.available / 8, std::min(host.available / 2, kMinHeadroom));
  the<Capacity>() = {total, std::min(total, in_whole_pages(host.available - headroom)), headroom};
}

uint64_t total_memory() { return the<Capacity>().total; }

uint64_t used_memory() { return the<Capacity>().used(); }

uint64_t free_memory() {
  const Capacity& capacity = the<Capacity>();
  // The host may have less by now. Half of the headroom absorbs small changes, so that the answer is steady.
  const uint64_t available = host_limits().available;
  return std::min(capacity.unused(), in_whole_pages(available - std::min(available, capacity.headroom / 2)));
}

void require_room(uint64_t size) {
  const Capacity& capacity = the<Capacity>();
  if (size <= capacity.unused()) return;
  // No explanation is needed where the GPU would refuse too.
  require(Uint128{size} + capacity.used() <= device_limits().memory_bytes, CUDA_ERROR_OUT_OF_MEMORY);
  refuse(CUDA_ERROR_OUT_OF_MEMORY,
         fmt::format("cannot allocate {} bytes: the device's memory is the host's, which has room for {} more", size,
                     capacity.unused()));
}

std::shared_ptr<void> take_room(uint64_t size) {
  require_room(size);
  the<Capacity>().taken += size;
  return {&the<Capacity>(), [size](Capacity* capacity) { capacity->taken -= size; }};
}

}  // namespace ptxrun::dropin
