// The memory that the program has been given, of every kind. One space of addresses serves all contexts.
#pragma once

#include <bitset>

#include "dropin/device_count.h"
#include "dropin/driver/checks/call_site.h"
#include "dropin/driver/contexts.h"
#include "dropin/driver/host_memory.h"
#include "interp/machine/global_memory.h"

namespace ptxrun::dropin {

struct DeviceMemory : machine::GlobalMemory {
  DeviceMemory() : GlobalMemory(device_limits()) {}
};
inline machine::GlobalMemory& device_memory() { return the<DeviceMemory>(); }

class Multicast;

/// What each device has been allowed to do with some memory. One that is not listed has been given nothing.
using Rights = std::map<CUdevice, CUmemAccess_flags>;

inline bool allows(CUmemAccess_flags access, bool writes) {
  return writes ? access == CU_MEM_ACCESS_FLAGS_PROT_READWRITE : access != CU_MEM_ACCESS_FLAGS_PROT_NONE;
}

struct Allocation {
  enum class Kind : uint8_t { kDevice, kPooled, kPinned, kRegistered, kManaged, kImported, kVirtual, kVariable };

  /// What cuMemAdvise and cuMemPrefetchAsync were told of a page of managed memory.
  struct Advice {
    bool is_read_mostly = false;
    CUmemLocation preferred = {};
    CUmemLocation prefetched = {};
    std::bitset<kMaxDevices> accessing_devices = {};
    bool is_accessed_by_host = false;
  };

  Kind kind = Kind::kDevice;
  CUdeviceptr address = 0;
  size_t size = 0;
  CUcontext context = nullptr;  ///< Null where it outlives contexts.
  unsigned flags = 0;
  /// Where it lies or, if that is on the host, the device that was current when it was allocated.
  CUdevice device = context != nullptr ? context->device : 0;
  std::shared_ptr<Rights> rights = {};        ///< A pool shares them with its allocations.
  std::shared_ptr<Multicast> multicast = {};  ///< Set for a mapping of one, which has no memory of its own.
  uint64_t id = new_id();
  bool synchronizes_copies = false;
  bool is_managed_variable = false;
  std::shared_ptr<CUmemPoolHandle_st> pool = {};
  std::shared_ptr<SharedFile> file = {};  ///< Set for a mapping, and once it is shared with other processes.
  CUmemAllocationHandleType handle_types = CU_MEM_HANDLE_TYPE_NONE;
  std::pair<CUdeviceptr, size_t> reservation = {address, size};
  unsigned times_opened = 1;
  std::vector<Advice> advice = {};  ///< One for each page, or empty until there is some.
  CallSite allocated_at = CallSite::current();

  bool is_host_memory() const { return kind == Kind::kPinned || kind == Kind::kRegistered; }
  /// Whether only its rights count, and not cuCtxEnablePeerAccess.
  bool ignores_peers() const { return rights != nullptr && context == nullptr; }
  bool is_managed() const { return kind == Kind::kManaged || is_managed_variable; }
};

/// The allocation that holds this address, or null.
Allocation* allocation_at(CUdeviceptr address);
/// Refuses any address but the start of an allocation of one of these kinds.
Allocation& allocation_from(CUdeviceptr address, std::initializer_list<Allocation::Kind> kinds);

/// Zeroed memory that the sanitizer takes for unwritten. `origin` is the call, for reports.
Allocation& allocate_on_device(Allocation::Kind kind, size_t size, CUcontext context, CUdevice device,
                               std::string_view origin);
/// Pinned or managed memory, which the program and kernels reach at the same address.
Allocation& allocate_on_host(Allocation::Kind kind, size_t size, CUcontext context);
/// Records what is in the device's memory already, or will be.
Allocation& adopt(Allocation allocation);
/// Forgets the allocation, and frees it unless it is a module's.
void release(const Allocation& allocation);
void free_memory_of(const CUctx_st& context);

/// The file that other processes can map it from.
const SharedFile& share(Allocation& allocation);
Allocation& import_allocation(const std::shared_ptr<SharedFile>& file, CUcontext context);
/// A file for memory that lies on the device.
std::shared_ptr<SharedFile> new_file_on(CUdevice device, size_t size);
/// The device of such a file from any process, or `otherwise` if the program does not see that one.
CUdevice device_holding(const SharedFile& file, CUdevice otherwise);
/// By the identity of each file, an address at which all of it can be accessed.
std::map<uint64_t, CUdeviceptr> mapped_files();

/// Refuses a range that is not all in one allocation, or in mappings that adjoin.
std::byte* device_bytes(CUdeviceptr address, size_t size);
/// Like device_bytes, but the address may also be in the program's ordinary memory.
std::byte* any_bytes(CUdeviceptr address, size_t size);
/// Refuses read-only mappings. Constant memory and arrays pass, since they are read-only for kernels alone.
void require_writable(CUdeviceptr address, size_t size);
/// Whether a copy or a memset that takes no stream must be over when its call returns, even if it could be later.
bool has_synchronous_operations(CUdeviceptr address, const CUctx_st& context);

void check_handle_types(CUmemAllocationHandleType types);
/// Refuses any location but a device or, with `allows_host`, the host.
void check_location(const CUmemLocation& location, bool allows_host);

}  // namespace ptxrun::dropin
