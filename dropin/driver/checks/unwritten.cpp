#include "dropin/driver/checks/unwritten.h"

#include "dropin/driver/memory.h"

namespace ptxrun::dropin {

void mark_written(CUdeviceptr address, size_t size) {
  if (machine::is_device_address(address)) device_memory().shadow_at(address).mark_written(address, size);
}

void carry_unwritten(CUdeviceptr to, CUdeviceptr /*from*/, size_t size) { mark_written(to, size); }

}  // namespace ptxrun::dropin
