// The table of everything that has been allocated.
#include "dropin/driver/memory.h"

#include <fmt/format.h>

#include <algorithm>

#include "dropin/driver/capacity.h"
#include "dropin/driver/checks/unwritten.h"
#include "dropin/driver/order/accesses.h"
#include "dropin/driver/pools.h"
#include "dropin/driver/settings.h"
#include "dropin/driver/visibility.h"
#include "interp/machine/address_names.h"
#include "support/text.h"

namespace ptxrun::dropin {
namespace {

using Kind = Allocation::Kind;
using machine::GlobalMemory;
using Allocations = std::map<CUdeviceptr, Allocation>;

}  // namespace

Allocation* allocation_at(CUdeviceptr address) {
  const auto after = the<Allocations>().upper_bound(address);
  if (after == the<Allocations>().begin()) return nullptr;
  Allocation& before = std::prev(after)->second;
  return address - before.address < before.size ? &before : nullptr;
}

Allocation& allocation_from(CUdeviceptr address, std::initializer_list<Kind> kinds) {
  Allocation* const found = allocation_at(address);
  require(found != nullptr && found->address == address && std::ranges::count(kinds, found->kind) > 0);
  return *found;
}

Allocation& allocate_on_device(Kind kind, size_t size, CUcontext context, CUdevice device, std::string_view origin) {
  require_room(size, device);
  const auto address =
      device_memory().allocate(size, GlobalMemory::Kind::kBuffer, fmt::format("a buffer from {}", origin), 1, device);
  require(address.has_value(), CUDA_ERROR_OUT_OF_MEMORY);
  device_memory().mark_unwritten(*address);
  return adopt({kind, *address, size, context, 0, device});
}

Allocation& allocate_on_host(Kind kind, size_t size, CUcontext context) {
  require(size <= total_memory() * static_cast<size_t>(installed_devices()), CUDA_ERROR_OUT_OF_MEMORY);
  const Pages pages = kind == Kind::kManaged && is_sanitizing() ? new_poisoned_pages(size) : new_pages(size);
  const auto address = std::bit_cast<CUdeviceptr>(pages.get());
  device_memory().map(address, pages, size, GlobalMemory::Kind::kBuffer,
                      kind == Kind::kManaged ? "managed memory" : "pinned memory");
  return adopt({kind, address, size, context});
}

Allocation& adopt(Allocation allocation) {
  return the<Allocations>().try_emplace(allocation.address, allocation).first->second;
}

void release(const Allocation& allocation) {
  const CUdeviceptr address = allocation.address;
  forget_accesses(address);
  if (allocation.pool != nullptr) allocation.pool->give_back(allocation.size);
  if (allocation.kind != Kind::kVariable && !device_memory().free(address, GlobalMemory::Kind::kBuffer))
    device_memory().free(address, GlobalMemory::Kind::kReadOnly);
  carried_taints().erase(address);
  if (allocation.kind == Kind::kImported) device_memory().addresses.release(address);
  the<Allocations>().erase(address);
}

void free_memory_of(const CUctx_st& context) {
  for (auto next = the<Allocations>().begin(); next != the<Allocations>().end();) {
    const Allocation& allocation = (next++)->second;
    if (allocation.context == &context && allocation.kind != Kind::kVariable) release(allocation);
  }
  if (std::ranges::count(live_contexts(), context.device, &CUctx_st::device) != 0) return;
  // The contexts of a device share the heap of malloc.
  for (const GlobalMemory::Allocation* each : device_memory().list()) {
    if (each->device == machine::DeviceNumber(context.device))
      device_memory().free(each->region.base, GlobalMemory::Kind::kHeap);
  }
  device_memory().set_heap_limit(context.device, device_limits().heap_bytes);
}

const SharedFile& share(Allocation& allocation) {
  if (allocation.file == nullptr) {
    allocation.file = new_file_on(allocation.device, allocation.size);
    device_memory().move(allocation.address, allocation.file->map());
    carried_taints().erase(allocation.address);
  }
  return *allocation.file;
}

Allocation& import_allocation(const std::shared_ptr<SharedFile>& file, CUcontext context) {
  for (auto& [address, allocation] : the<Allocations>()) {
    if (allocation.kind != Kind::kImported || allocation.file->identity() != file->identity()) continue;
    ++allocation.times_opened;
    return allocation;
  }
  const auto address = device_memory().reserve(file->size(), 1);
  require(address.has_value(), CUDA_ERROR_OUT_OF_MEMORY);
  device_memory().map(*address, file->map(), file->size(), GlobalMemory::Kind::kBuffer, "another process's buffer");
  return adopt({.kind = Kind::kImported,
                .address = *address,
                .size = file->size(),
                .context = context,
                .device = device_holding(*file, context != nullptr ? context->device : 0),
                .rights = std::make_shared<Rights>(),
                .file = file});
}

std::shared_ptr<SharedFile> new_file_on(CUdevice device, size_t size) {
  return SharedFile::create(size, std::to_string(index_of(device)));
}

CUdevice device_holding(const SharedFile& file, CUdevice otherwise) {
  return ordinal_of(parse_number<int>(file.tag()).value_or(-1)).value_or(otherwise);
}

std::map<uint64_t, CUdeviceptr> mapped_files() {
  std::map<uint64_t, CUdeviceptr> addresses;
  for (const auto& [address, allocation] : the<Allocations>()) {
    if (allocation.file != nullptr && device_memory().region_near(address).contains(address, allocation.size))
      addresses.try_emplace(allocation.file->identity(), address);
  }
  return addresses;
}

std::byte* device_bytes(CUdeviceptr address, size_t size) {
  const machine::Region region = device_memory().region_spanning(address, size);
  if (!region.contains(address, size)) {
    if (const Allocation* const allocation = allocation_at(address);
        allocation != nullptr && allocation->multicast != nullptr)
      refuse(CUDA_ERROR_INVALID_VALUE,
             fmt::format("{:#x} is in a multicast object's mapping, which only multimem instructions may access",
                         address));
    refuse(CUDA_ERROR_INVALID_VALUE, fmt::format("{} bytes at {:#x} are not all device memory: that is {}", size,
                                                 address, machine::describe_address(device_memory(), address)));
  }
  return region.at(address);
}

std::byte* any_bytes(CUdeviceptr address, size_t size) {
  require(address != 0);
  const Allocation* const allocation = allocation_at(address);
  // Only a part of the program's own memory may have been registered.
  const bool is_ours =
      machine::is_device_address(address) || (allocation != nullptr && allocation->kind != Kind::kRegistered);
  return is_ours ? device_bytes(address, size) : std::bit_cast<std::byte*>(address);
}

void require_writable(CUdeviceptr address, size_t size) {
  for (const Allocation* each = allocation_at(address);
       each != nullptr && each->kind == Kind::kVirtual && each->address < address + size;
       each = allocation_at(each->address + each->size)) {
    if (!device_memory().region_near(each->address).writable)
      refuse(CUDA_ERROR_INVALID_VALUE, fmt::format("the mapping at {:#x} is read-only", each->address));
  }
}

bool has_synchronous_operations(CUdeviceptr address, const CUctx_st& context) {
  const Allocation* const allocation = allocation_at(address);
  return (context.flags & CU_CTX_SYNC_MEMOPS) != 0 || (allocation != nullptr && allocation->synchronizes_copies);
}

void check_handle_types(CUmemAllocationHandleType types) {
  if ((types & CU_MEM_HANDLE_TYPE_FABRIC) != 0) refuse(CUDA_ERROR_NOT_SUPPORTED, "fabric handles are not implemented");
  require(types <= CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);
}

void check_location(const CUmemLocation& location, bool allows_host) {
  if (location.type == CU_MEM_LOCATION_TYPE_DEVICE) return require_device(location.id);
  require(allows_host && location.type >= CU_MEM_LOCATION_TYPE_HOST &&
          location.type <= CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT);
}

}  // namespace ptxrun::dropin
