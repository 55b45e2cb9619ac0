// Allocating device, pinned and managed memory, and sharing it between processes.
#include "dropin/driver/memory.h"

#include "dropin/driver/capacity.h"
#include "dropin/driver/checks/unwritten.h"
#include "dropin/driver/graphs/capture.h"
#include "dropin/driver/order/accesses.h"
#include "dropin/driver/peers.h"
#include "dropin/driver/queues.h"
#include "dropin/driver/settings.h"
#include "interp/texture/texture.h"

namespace ptxrun::dropin {
namespace {

using Kind = Allocation::Kind;
using machine::GlobalMemory;

/// Synchronizes first, since work in a stream may still use the memory.
void release_when_idle(CUdeviceptr address, std::initializer_list<Kind> kinds) {
  const Allocation& allocation = allocation_from(address, kinds);
  const std::vector<CUcontext> peers = peers_using(allocation);
  synchronize(allocation.context != nullptr ? *allocation.context : current_context());
  for (CUcontext peer : peers) wait_for(*peer);
  release(allocation_from(address, kinds));
}

CUdeviceptr allocate_in_context(size_t size, std::string_view origin) {
  return allocate_on_device(Kind::kDevice, size, &current_context(), current_context().device, origin).address;
}

Allocation& host_allocation_at(void* pointer) {
  Allocation* const allocation = allocation_at(std::bit_cast<CUdeviceptr>(pointer));
  require(allocation != nullptr && (allocation->is_host_memory() || allocation->is_managed()));
  return *allocation;
}

}  // namespace

}  // namespace ptxrun::dropin

using namespace ptxrun;
using namespace ptxrun::dropin;

CUresult cuMemGetInfo(size_t* free, size_t* total) {
  return in_context([&] {
    offer(free, free_beside(used_memory(current_context().device)));
    offer(total, total_memory());
  });
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t size) {
  return in_context([&] {
    forbid_unsafe_call();
    require(address != nullptr && size > 0);
    *address = allocate_in_context(size, "cuMemAlloc");
  });
}

CUresult cuMemAllocPitch(CUdeviceptr* address, size_t* pitch, size_t width, size_t height, unsigned element_bytes) {
  return in_context([&] {
    forbid_unsafe_call();
    require(address != nullptr && pitch != nullptr && width > 0 && height > 0);
    require(element_bytes == 4 || element_bytes == 8 || element_bytes == 16);
    require(width <= INT32_MAX);
    require(Uint128{width} * height <= device_limits().memory_bytes, CUDA_ERROR_OUT_OF_MEMORY);
    const size_t padded = align_up(width, texture::Image::kAlignment);
    *address = allocate_in_context(padded * height, "cuMemAllocPitch");
    note_pitch(*address, width, padded);
    *pitch = padded;
  });
}

CUresult cuMemAllocManaged(CUdeviceptr* address, size_t size, unsigned flags) {
  return in_context([&] {
    forbid_unsafe_call();
    require(address != nullptr && size > 0 && (flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST));
    *address = allocate_on_host(Kind::kManaged, size, &current_context()).address;
  });
}

CUresult cuMemFree(CUdeviceptr address) {
  return after_init([&] {
    forbid_unsafe_call();
    if (address == 0) return;
    const auto kinds = {Kind::kDevice, Kind::kPooled, Kind::kManaged, Kind::kImported};
    const Allocation& allocation = allocation_from(address, kinds);
    if (allocation.kind != Kind::kPooled && allocation.pool == nullptr) return release_when_idle(address, kinds);
    // It is the program that must wait for the work that uses a pool's memory.
    current_context();
    note_free(address);
    release(allocation);
  });
}

CUresult cuMemGetAddressRange(CUdeviceptr* base, size_t* size, CUdeviceptr address) {
  return in_context([&] {
    const Allocation* const allocation = allocation_at(address);
    require(allocation != nullptr, CUDA_ERROR_NOT_FOUND);
    offer(base, allocation->address);
    offer(size, allocation->size);
  });
}

CUresult cuMemHostAlloc(void** pointer, size_t size, unsigned flags) {
  return in_context([&] {
    forbid_unsafe_call();
    give(pointer, nullptr);
    require((flags & ~(CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP | CU_MEMHOSTALLOC_WRITECOMBINED)) == 0);
    if (size == 0) return;
    Allocation& allocation = allocate_on_host(Kind::kPinned, size, &current_context());
    allocation.flags = CU_MEMHOSTALLOC_DEVICEMAP | (flags & CU_MEMHOSTALLOC_WRITECOMBINED);
    *pointer = std::bit_cast<void*>(allocation.address);
  });
}
CUresult cuMemAllocHost(void** pointer, size_t size) { return cuMemHostAlloc(pointer, size, 0); }

CUresult cuMemFreeHost(void* pointer) {
  return after_init([&] {
    forbid_unsafe_call();
    if (pointer != nullptr) release_when_idle(std::bit_cast<CUdeviceptr>(pointer), {Kind::kPinned});
  });
}

CUresult cuMemHostRegister(void* pointer, size_t size, unsigned flags) {
  return in_context([&] {
    forbid_unsafe_call();
    const auto address = std::bit_cast<CUdeviceptr>(pointer);
    require(pointer != nullptr && size > 0 && size <= ~address && !machine::is_device_address(address));
    require((flags & ~(CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP | CU_MEMHOSTREGISTER_READ_ONLY)) ==
            0);
    const machine::Region before = device_memory().region_near(address + size - 1);
    if (before.base + before.size > address) {
      const Allocation* const other = allocation_at(before.base);
      require(other != nullptr && other->kind == Kind::kRegistered);
      throw ApiError{CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED};
    }
    device_memory().map(
        address, Pages(Pages(), static_cast<std::byte*>(pointer)), size,
        (flags & CU_MEMHOSTREGISTER_READ_ONLY) != 0 ? GlobalMemory::Kind::kReadOnly : GlobalMemory::Kind::kBuffer,
        "registered memory");
    adopt({Kind::kRegistered, address, size, &current_context(), flags | CU_MEMHOSTREGISTER_DEVICEMAP});
  });
}

CUresult cuMemHostUnregister(void* pointer) {
  return in_context([&] {
    forbid_unsafe_call();
    const auto address = std::bit_cast<CUdeviceptr>(pointer);
    require(pointer != nullptr);
    require(allocation_at(address) != nullptr, CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
    release_when_idle(address, {Kind::kRegistered});
  });
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr* address, void* pointer, unsigned flags) {
  return in_context([&] {
    require(flags == 0);
    host_allocation_at(pointer);
    give(address, std::bit_cast<CUdeviceptr>(pointer));
  });
}

CUresult cuMemHostGetFlags(unsigned* flags, void* pointer) {
  return in_context([&] { give(flags, host_allocation_at(pointer).flags); });
}

CUresult cuIpcGetMemHandle(CUipcMemHandle* handle, CUdeviceptr address) {
  return in_context([&] {
    // Sharing moves the memory. In these modes, a kernel that has paused may still point to where it was.
    const ops::Options options = Settings::from_environment().lowering;
    if ((options.observed || options.async == ops::AsyncSchedule::kLate) &&
        required(allocation_at(address)).file == nullptr)
      wait_for(pending_work_of(current_context()));
    Allocation& allocation = required(allocation_at(address));
    require(allocation.kind == Kind::kDevice);
    share(allocation).name_in(required(handle));
  });
}

CUresult cuIpcOpenMemHandle(CUdeviceptr* address, CUipcMemHandle handle, unsigned flags) {
  return in_context([&] {
    require(address != nullptr && flags <= CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
    const std::shared_ptr<SharedFile> file = SharedFile::named_in(handle);
    const CUdevice device = current_context().device;
    require_link(device, device_holding(*file, device), CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);
    const Allocation& allocation = import_allocation(file, &current_context());
    (*allocation.rights)[device] = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
    *address = allocation.address;
  });
}

CUresult cuIpcCloseMemHandle(CUdeviceptr address) {
  return in_context([&] {
    if (--allocation_from(address, {Kind::kImported}).times_opened == 0) release_when_idle(address, {Kind::kImported});
  });
}
