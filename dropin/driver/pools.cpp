// Memory that is allocated and freed in the order of a stream.
#include "dropin/driver/pools.h"

#include <algorithm>

#include "dropin/driver/graphs/allocations.h"
#include "dropin/driver/graphs/capture.h"
#include "dropin/driver/order/accesses.h"
#include "dropin/driver/peers.h"
#include "dropin/driver/queues.h"
#include "dropin/driver/settings.h"

using namespace ptxrun;
using namespace ptxrun::dropin;

void CUmemPoolHandle_st::take(uint64_t size) {
  used += size;
  reserved = std::max(reserved, align_up(used, kPoolGranule));
  peak_used = std::max(peak_used, used);
  peak_reserved = std::max(peak_reserved, reserved);
}

void CUmemPoolHandle_st::give_back(uint64_t size) {
  used -= size;
  trim_to(settings[CU_MEMPOOL_ATTR_RELEASE_THRESHOLD]);
}

void CUmemPoolHandle_st::trim_to(uint64_t bytes_to_keep) {
  reserved = align_up(std::clamp(bytes_to_keep, used, reserved), kPoolGranule);
}

namespace {
using Pool = CUmemPoolHandle_st;
using Pools = Handles<Pool>;

Pool& pool_of(CUmemoryPool handle) { return object_of(handle, CUDA_ERROR_INVALID_VALUE); }

CUmemoryPool new_pool(const CUmemPoolProps& properties) {
  const bool is_on_device =
      properties.allocType == CU_MEM_ALLOCATION_TYPE_PINNED && properties.location.type == CU_MEM_LOCATION_TYPE_DEVICE;
  const Rights own = {{properties.location.id, CU_MEM_ACCESS_FLAGS_PROT_READWRITE}};
  return Pools::add({.properties = properties,
                     .rights = is_on_device ? std::make_shared<Rights>(own) : nullptr,
                     .settings = {{CU_MEMPOOL_ATTR_REUSE_FOLLOW_EVENT_DEPENDENCIES, 1},
                                  {CU_MEMPOOL_ATTR_REUSE_ALLOW_OPPORTUNISTIC, 1},
                                  {CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES, 1}}});
}

CUmemLocation location_on(CUdevice device) { return {CU_MEM_LOCATION_TYPE_DEVICE, device}; }

CUmemPoolProps properties_of(const CUmemLocation& location, CUmemAllocationType type) {
  const bool is_managed = type == CU_MEM_ALLOCATION_TYPE_MANAGED;
  const int places = location.type == CU_MEM_LOCATION_TYPE_DEVICE ? device_count() : 1;
  require((is_managed || type == CU_MEM_ALLOCATION_TYPE_PINNED) && location.id >= 0 && location.id < places);
  if (!is_managed || location.type != CU_MEM_LOCATION_TYPE_NONE) check_location(location, true);
  CUmemPoolProps properties{};
  properties.allocType = type;
  properties.location = location;
  return properties;
}

/// The default pool for one location and type of memory, and the one that the program has chosen.
struct PoolChoice {
  CUmemoryPool standard = nullptr;
  CUmemoryPool chosen = nullptr;

  CUmemoryPool current() const { return chosen != nullptr ? chosen : standard; }
};
using PoolChoices = std::map<std::tuple<CUmemLocationType, int, CUmemAllocationType>, PoolChoice>;

PoolChoice& choice_for(const CUmemLocation& location, CUmemAllocationType type = CU_MEM_ALLOCATION_TYPE_PINNED) {
  const CUmemPoolProps properties = properties_of(location, type);
  PoolChoice& choice = the<PoolChoices>()[{location.type, location.id, type}];
  if (choice.standard == nullptr) choice.standard = new_pool(properties);
  choice.standard->is_default = true;
  return choice;
}

void choose(PoolChoice& choice, Pool& pool) {
  const CUmemLocation& own = pool.properties.location;
  require(own.type != CU_MEM_LOCATION_TYPE_DEVICE || own.id == choice.standard->properties.location.id);
  choice.chosen = &pool;
}

Allocation& allocate_for(const Pool& pool, size_t size) {
  using enum Allocation::Kind;
  if (pool.rights != nullptr) return allocate_on_device(kPooled, size, nullptr, pool.properties.location.id, "a pool");
  return allocate_on_host(pool.properties.allocType == CU_MEM_ALLOCATION_TYPE_MANAGED ? kManaged : kPinned, size,
                          nullptr);
}

const Allocation& freeable_at(CUdeviceptr address) {
  using enum Allocation::Kind;
  const Allocation& allocation = allocation_from(address, {kPooled, kDevice, kImported, kManaged, kPinned});
  require(allocation.pool != nullptr || (allocation.kind != kManaged && allocation.kind != kPinned));
  return allocation;
}

bool is_switch(CUmemPool_attribute attribute) {
  require(attribute >= CU_MEMPOOL_ATTR_REUSE_FOLLOW_EVENT_DEPENDENCIES && attribute <= CU_MEMPOOL_ATTR_USED_MEM_HIGH);
  return attribute < CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
}

void allocate_from(CUmemoryPool handle, CUdeviceptr* address, size_t size, CUstream order) {
  Pool& pool = pool_of(handle);
  CUstream_st& stream = stream_of(order);
  give(address, 0);
  require(!pool.is_imported);
  if (size == 0) return;
  if (is_capturing(stream)) return give(address, capture_allocation(stream, pool, size));
  forbid_unsafe_call();
  require(pool.properties.maxSize == 0 || Uint128{pool.used} + size <= pool.properties.maxSize,
          CUDA_ERROR_OUT_OF_MEMORY);
  Allocation& allocation = allocate_for(pool, size);
  allocation.rights = pool.rights;
  allocation.pool = Pools::share(handle);
  allocation.handle_types = pool.properties.handleTypes;
  pool.take(size);
  *address = allocation.address;
  if (is_sanitizing()) on_timeline(stream, [&] { note_allocation(allocation.address); })();
}

}  // namespace

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool* pool, CUdevice device) {
  return on_device(device, [&] { give(pool, choice_for(location_on(device)).standard); });
}

CUresult cuDeviceGetMemPool(CUmemoryPool* pool, CUdevice device) {
  return on_device(device, [&] { give(pool, choice_for(location_on(device)).current()); });
}

CUresult cuDeviceSetMemPool(CUdevice device, CUmemoryPool pool) {
  return on_device(device, [&] { choose(choice_for(location_on(device)), pool_of(pool)); });
}

CUresult cuMemGetDefaultMemPool(CUmemoryPool* pool, CUmemLocation* location, CUmemAllocationType type) {
  return after_init([&] { give(pool, choice_for(required(location), type).standard); });
}

CUresult cuMemGetMemPool(CUmemoryPool* pool, CUmemLocation* location, CUmemAllocationType type) {
  return after_init([&] { give(pool, choice_for(required(location), type).current()); });
}

CUresult cuMemSetMemPool(CUmemLocation* location, CUmemAllocationType type, CUmemoryPool pool) {
  return after_init([&] { choose(choice_for(required(location), type), pool_of(pool)); });
}

CUresult cuMemPoolCreate(CUmemoryPool* pool, const CUmemPoolProps* properties) {
  return after_init([&] {
    properties_of(required(properties).location, properties->allocType);
    check_handle_types(properties->handleTypes);
    require(pool != nullptr);
    *pool = new_pool(*properties);
  });
}

CUresult cuMemPoolDestroy(CUmemoryPool pool) {
  return after_init([&] {
    require(!pool_of(pool).is_default);
    for (auto& [kind, choice] : the<PoolChoices>()) {
      if (choice.chosen == pool) choice.chosen = nullptr;
    }
    Pools::remove(pool);
  });
}

CUresult cuMemPoolTrimTo(CUmemoryPool pool, size_t bytes_to_keep) {
  return after_init([&] { pool_of(pool).trim_to(bytes_to_keep); });
}

CUresult cuMemPoolGetAttribute(CUmemoryPool handle, CUmemPool_attribute attribute, void* value) {
  return after_init([&] {
    Pool& pool = pool_of(handle);
    if (is_switch(attribute)) return give_as<int>(value, pool.settings[attribute]);
    switch (attribute) {
      case CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT: return give_as<uint64_t>(value, pool.reserved);
      case CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH: return give_as<uint64_t>(value, pool.peak_reserved);
      case CU_MEMPOOL_ATTR_USED_MEM_CURRENT: return give_as<uint64_t>(value, pool.used);
      case CU_MEMPOOL_ATTR_USED_MEM_HIGH: return give_as<uint64_t>(value, pool.peak_used);
      default: return give_as<uint64_t>(value, pool.settings[attribute]);
    }
  });
}

CUresult cuMemPoolSetAttribute(CUmemoryPool handle, CUmemPool_attribute attribute, void* value) {
  return after_init([&] {
    Pool& pool = pool_of(handle);
    const uint64_t number = is_switch(attribute) ? uint64_t{required(static_cast<int*>(value)) != 0}
                                                 : required(static_cast<uint64_t*>(value));
    if (attribute <= CU_MEMPOOL_ATTR_RELEASE_THRESHOLD) {
      pool.settings[attribute] = number;
    } else if (attribute == CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH && number == 0) {
      pool.peak_reserved = pool.reserved;
    } else {
      require(attribute == CU_MEMPOOL_ATTR_USED_MEM_HIGH && number == 0);
      pool.peak_used = pool.used;
    }
  });
}

CUresult cuMemPoolGetAccess(CUmemAccess_flags* flags, CUmemoryPool pool, CUmemLocation* location) {
  return after_init([&] {
    const std::shared_ptr<Rights>& rights = pool_of(pool).rights;
    check_location(required(location), false);
    give(flags, rights != nullptr ? (*rights)[location->id] : CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
  });
}

CUresult cuMemPoolSetAccess(CUmemoryPool pool, const CUmemAccessDesc* rights, size_t count) {
  return after_init([&] {
    const CUdevice owner = pool_of(pool).properties.location.id;
    for (const CUmemAccessDesc& each : std::span(&required(rights), count)) {
      check_location(each.location, false);
      require(each.flags != CU_MEM_ACCESS_FLAGS_PROT_READ, CUDA_ERROR_NOT_SUPPORTED);
      if (each.flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE) {
        if (pool->rights != nullptr) require_link(each.location.id, owner, CUDA_ERROR_INVALID_DEVICE);
      } else {
        // A pool's own device cannot lose access to it.
        require(each.location.id != owner, CUDA_ERROR_INVALID_DEVICE);
        require(each.flags == CU_MEM_ACCESS_FLAGS_PROT_NONE);
      }
    }
    if (pool->rights == nullptr) return;
    for (const CUmemAccessDesc& each : std::span(rights, count)) (*pool->rights)[each.location.id] = each.flags;
  });
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr* address, size_t size, CUmemoryPool pool, CUstream stream) {
  return after_init([&] { allocate_from(pool, address, size, stream); });
}

CUresult cuMemAllocAsync(CUdeviceptr* address, size_t size, CUstream stream) {
  return after_init([&] {
    allocate_from(choice_for(location_on(stream_of(stream).context->device)).current(), address, size, stream);
  });
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream handle) {
  return after_init([&] {
    CUstream_st& stream = stream_of(handle);
    if (address == 0) return;
    if (is_capturing(stream)) return capture_free(stream, address);
    expect_free(address);
    freeable_at(address);
    submit_nonblocking(stream, [address] {
      const Allocation& allocation = freeable_at(address);
      note_free(address);
      release(allocation);
    });
  });
}

// Each allocation is shared through a file of its own, so that of the pool holds nothing.
CUresult cuMemPoolExportToShareableHandle(void* descriptor, CUmemoryPool pool, CUmemAllocationHandleType type,
                                          unsigned long long flags) {
  return after_init([&] {
    require(descriptor != nullptr && flags == 0 && type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR &&
            pool_of(pool).properties.handleTypes == type);
    give_as<int>(descriptor, new_file_on(pool->properties.location.id, 0)->export_descriptor());
  });
}

CUresult cuMemPoolImportFromShareableHandle(CUmemoryPool* pool, void* descriptor, CUmemAllocationHandleType type,
                                            unsigned long long flags) {
  return after_init([&] {
    require(pool != nullptr && flags == 0 && type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);
    const auto file = SharedFile::import(static_cast<int>(std::bit_cast<intptr_t>(descriptor)));
    *pool = new_pool(properties_of(location_on(device_holding(*file, 0)), CU_MEM_ALLOCATION_TYPE_PINNED));
    (*pool)->is_imported = true;
  });
}

CUresult cuMemPoolExportPointer(CUmemPoolPtrExportData* name, CUdeviceptr address) {
  return after_init([&] {
    Allocation& allocation = allocation_from(address, {Allocation::Kind::kPooled});
    require(allocation.handle_types != CU_MEM_HANDLE_TYPE_NONE);
    share(allocation).name_in(required(name));
  });
}

CUresult cuMemPoolImportPointer(CUdeviceptr* address, CUmemoryPool pool, CUmemPoolPtrExportData* name) {
  return after_init([&] {
    require(address != nullptr && pool_of(pool).is_imported);
    Allocation& allocation = import_allocation(SharedFile::named_in(required(name)), nullptr);
    allocation.rights = pool->rights;
    *address = allocation.address;
  });
}
