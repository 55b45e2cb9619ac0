// What a CUmemGenericAllocationHandle stands for.
#pragma once

#include "dropin/driver/memory.h"

namespace ptxrun::dropin {

/// Of virtual memory and of multicast objects.
constexpr size_t kGranule = 2 << 20;

/// Memory from cuMemCreate, or a multicast object.
struct PhysicalAllocation {
  std::shared_ptr<SharedFile> file;
  CUmemAllocationProp properties;
  std::shared_ptr<void> room = {};  ///< Null if it is imported.
  std::shared_ptr<Multicast> multicast = {};
  unsigned references = 1;  ///< Mappings are not counted.
  CallSite allocated_at = CallSite::current();

  /// Whether it is memory that lies on a device.
  bool is_on_device() const { return multicast == nullptr && properties.location.type == CU_MEM_LOCATION_TYPE_DEVICE; }
};

const std::shared_ptr<PhysicalAllocation>& physical_of(CUmemGenericAllocationHandle handle);
CUmemGenericAllocationHandle handle_of(std::shared_ptr<PhysicalAllocation> physical);
/// Refuses an address that is not mapped.
const std::shared_ptr<PhysicalAllocation>& physical_mapped_at(CUdeviceptr address);

}  // namespace ptxrun::dropin
