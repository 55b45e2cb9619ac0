// Memory that is allocated and freed in the order of a stream.
#include "dropin/driver/pools.h"

#include "dropin/driver/graphs/allocations.h"
#include "dropin/driver/graphs/capture.h"
#include "dropin/driver/queues.h"

using namespace ptxrun;
using namespace ptxrun::dropin;

uint64_t CUmemPoolHandle_st::reserved() const {
  constexpr uint64_t kGranule = 32 << 20;
  return align_up(used, kGranule);
}

namespace {

using Pool = CUmemPoolHandle_st;
using Pools = Handles<Pool>;

Pool& pool_of(CUmemoryPool handle) { return object_of(handle, CUDA_ERROR_INVALID_VALUE); }

CUmemoryPool new_pool(const CUmemPoolProps& properties) {
  return Pools::add({.properties = properties,
                     .settings = {{CU_MEMPOOL_ATTR_REUSE_FOLLOW_EVENT_DEPENDENCIES, 1},
                                  {CU_MEMPOOL_ATTR_REUSE_ALLOW_OPPORTUNISTIC, 1},
                                  {CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES, 1}}});
}

CUmemPoolProps on_the_device() {
  CUmemPoolProps properties{};
  properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
  return properties;
}

CUmemoryPool default_pool() {
  static Pool& pool = *new_pool(on_the_device());
  pool.is_default = true;
  return &pool;
}

CUmemoryPool chosen_pool = nullptr;
CUmemoryPool current_pool() { return chosen_pool != nullptr ? chosen_pool : default_pool(); }

void check_kind_of_pool(const CUmemLocation& location, CUmemAllocationType type) {
  check_location(location, true);
  require(type == CU_MEM_ALLOCATION_TYPE_PINNED || type == CU_MEM_ALLOCATION_TYPE_MANAGED);
  if (location.type != CU_MEM_LOCATION_TYPE_DEVICE || type != CU_MEM_ALLOCATION_TYPE_PINNED)
    refuse(CUDA_ERROR_NOT_SUPPORTED, "pools of host or managed memory are not implemented");
}

bool is_switch(CUmemPool_attribute attribute) {
  require(attribute >= CU_MEMPOOL_ATTR_REUSE_FOLLOW_EVENT_DEPENDENCIES && attribute <= CU_MEMPOOL_ATTR_USED_MEM_HIGH);
  return attribute < CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
}

void allocate_from(CUmemoryPool handle, CUdeviceptr* address, size_t size, CUstream order) {
  Pool& pool = pool_of(handle);
  const CUstream_st& stream = stream_of(order);
  give(address, 0);
  require(!pool.is_imported);
  if (size == 0) return;
  if (is_capturing(stream)) return give(address, capture_allocation(stream, pool.properties, size));
  forbid_unsafe_call();
  require(pool.properties.maxSize == 0 || Uint128{pool.used} + size <= pool.properties.maxSize,
          CUDA_ERROR_OUT_OF_MEMORY);
  Allocation& allocation = allocate_on_device(Allocation::Kind::kPooled, size, nullptr, "a pool");
  allocation.pool = Pools::share(handle);
  pool.used += size;
  pool.most_used = std::max(pool.most_used, pool.used);
  pool.most_reserved = std::max(pool.most_reserved, pool.reserved());
  *address = allocation.address;
}

}  // namespace

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool* pool, CUdevice device) {
  return on_device(device, [&] { give(pool, default_pool()); });
}

CUresult cuDeviceGetMemPool(CUmemoryPool* pool, CUdevice device) {
  return on_device(device, [&] { give(pool, current_pool()); });
}

CUresult cuDeviceSetMemPool(CUdevice device, CUmemoryPool pool) {
  return on_device(device, [&] { chosen_pool = &pool_of(pool); });
}

CUresult cuMemGetDefaultMemPool(CUmemoryPool* pool, CUmemLocation* location, CUmemAllocationType type) {
  return after_init([&] { check_kind_of_pool(required(location), type), give(pool, default_pool()); });
}

CUresult cuMemGetMemPool(CUmemoryPool* pool, CUmemLocation* location, CUmemAllocationType type) {
  return after_init([&] { check_kind_of_pool(required(location), type), give(pool, current_pool()); });
}

CUresult cuMemSetMemPool(CUmemLocation* location, CUmemAllocationType type, CUmemoryPool pool) {
  return after_init([&] {
    check_kind_of_pool(required(location), type);
    chosen_pool = &pool_of(pool);
  });
}

CUresult cuMemPoolCreate(CUmemoryPool* pool, const CUmemPoolProps* properties) {
  return after_init([&] {
    check_kind_of_pool(required(properties).location, properties->allocType);
    require(properties->handleTypes <= CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, CUDA_ERROR_NOT_SUPPORTED);
    require(pool != nullptr);
    *pool = new_pool(*properties);
  });
}

CUresult cuMemPoolDestroy(CUmemoryPool pool) {
  return after_init([&] {
    require(!pool_of(pool).is_default);
    if (pool == chosen_pool) chosen_pool = nullptr;
    Pools::remove(pool);
  });
}

CUresult cuMemPoolTrimTo(CUmemoryPool pool, size_t /*bytes_to_keep*/) {
  return after_init([&] { pool_of(pool); });
}

CUresult cuMemPoolGetAttribute(CUmemoryPool handle, CUmemPool_attribute attribute, void* value) {
  return after_init([&] {
    Pool& pool = pool_of(handle);
    if (is_switch(attribute)) return give_as<int>(value, pool.settings[attribute]);
    switch (attribute) {
      case CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT: return give_as<uint64_t>(value, pool.reserved());
      case CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH: return give_as<uint64_t>(value, pool.most_reserved);
      case CU_MEMPOOL_ATTR_USED_MEM_CURRENT: return give_as<uint64_t>(value, pool.used);
      case CU_MEMPOOL_ATTR_USED_MEM_HIGH: return give_as<uint64_t>(value, pool.most_used);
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
      pool.most_reserved = pool.reserved();
    } else {
      require(attribute == CU_MEMPOOL_ATTR_USED_MEM_HIGH && number == 0);
      pool.most_used = pool.used;
    }
  });
}

CUresult cuMemPoolGetAccess(CUmemAccess_flags* flags, CUmemoryPool pool, CUmemLocation* location) {
  return after_init([&] {
    pool_of(pool);
    check_location(required(location), false);
    give(flags, CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
  });
}

// A pool's own device cannot lose access to it.
CUresult cuMemPoolSetAccess(CUmemoryPool pool, const CUmemAccessDesc* rights, size_t count) {
  return after_init([&] {
    pool_of(pool);
    for (const CUmemAccessDesc& each : std::span(&required(rights), count)) {
      check_location(each.location, false);
      require(each.flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE, CUDA_ERROR_INVALID_DEVICE);
    }
  });
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr* address, size_t size, CUmemoryPool pool, CUstream stream) {
  return after_init([&] { allocate_from(pool, address, size, stream); });
}

CUresult cuMemAllocAsync(CUdeviceptr* address, size_t size, CUstream stream) {
  return after_init([&] { allocate_from(current_pool(), address, size, stream); });
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream handle) {
  return after_init([&] {
    using enum Allocation::Kind;
    CUstream_st& stream = stream_of(handle);
    if (address == 0) return;
    if (is_capturing(stream)) return capture_free(stream, address);
    expect_free(address);
    allocation_from(address, {kPooled, kDevice, kImported});
    submit_brief(stream, [address] { release(allocation_from(address, {kPooled, kDevice, kImported})); });
  });
}

// Each allocation is shared through a file of its own, so that of the pool holds nothing.
CUresult cuMemPoolExportToShareableHandle(void* descriptor, CUmemoryPool pool, CUmemAllocationHandleType type,
                                          unsigned long long flags) {
  return after_init([&] {
    require(descriptor != nullptr && flags == 0 && type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR &&
            pool_of(pool).properties.handleTypes == type);
    give_as<int>(descriptor, SharedFile::create(0)->export_descriptor());
  });
}

CUresult cuMemPoolImportFromShareableHandle(CUmemoryPool* pool, void* descriptor, CUmemAllocationHandleType type,
                                            unsigned long long flags) {
  return after_init([&] {
    require(pool != nullptr && flags == 0 && type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);
    SharedFile::import(static_cast<int>(std::bit_cast<intptr_t>(descriptor)));
    *pool = new_pool(on_the_device());
    (*pool)->is_imported = true;
  });
}

CUresult cuMemPoolExportPointer(CUmemPoolPtrExportData* name, CUdeviceptr address) {
  return after_init([&] {
    Allocation& allocation = allocation_from(address, {Allocation::Kind::kPooled});
    require(allocation.pool != nullptr && allocation.pool->properties.handleTypes != CU_MEM_HANDLE_TYPE_NONE);
    share(allocation).name_in(required(name));
  });
}

CUresult cuMemPoolImportPointer(CUdeviceptr* address, CUmemoryPool pool, CUmemPoolPtrExportData* name) {
  return after_init([&] {
    require(address != nullptr && pool_of(pool).is_imported);
    *address = import_allocation(SharedFile::named_in(required(name)), nullptr).address;
  });
}
