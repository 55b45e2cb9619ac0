#include "dropin/driver/order/pending_work.h"

#include "dropin/driver/memory.h"
#include "dropin/driver/order/host_accesses.h"
#include "dropin/driver/settings.h"

namespace ptxrun::dropin {

std::shared_ptr<PendingWork> PendingWork::make() { return is_sanitizing() ? std::make_shared<PendingWork>() : nullptr; }

PendingWork::~PendingWork() {
  for (const CUdeviceptr allocation : allocations_) count_pending_use(allocation, -1);
}

void PendingWork::add_arguments(const KernelLaunch& launch) {
  for (const Bytes& argument : launch.arguments) {
    for (size_t at = 0; at + sizeof(CUdeviceptr) <= argument.size(); at += sizeof(CUdeviceptr))
      add_address(load_as<CUdeviceptr>(&argument[at]));
  }
}

void PendingWork::add_ends(const Copy& copy) {
  const CUDA_MEMCPY3D& shape = copy.shape;
  for (const CUdeviceptr address : {shape.srcDevice, shape.dstDevice, std::bit_cast<CUdeviceptr>(shape.srcHost),
                                    std::bit_cast<CUdeviceptr>(shape.dstHost)})
    add_address(address);
}

void PendingWork::add_address(CUdeviceptr address) {
  const Allocation* const allocation = machine::is_device_address(address) ? nullptr : allocation_at(address);
  if (allocation != nullptr) count_pending_use(allocations_.emplace_back(allocation->address), 1);
}

}  // namespace ptxrun::dropin
