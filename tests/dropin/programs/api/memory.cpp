// Every kind of memory but managed, and what the driver knows about a pointer.
#include <sys/wait.h>
#include <unistd.h>

#include "fixtures.h"

namespace survey {
namespace {

constexpr CUmemLocation kDevice{CU_MEM_LOCATION_TYPE_DEVICE, 0};

SECTION(memory) {
  enter();
  SEE(cuMemAlloc(out_address(), 0));
  SEE(cuMemAlloc(out_address(), kAbsurd));
  SEE(cuMemAlloc(out_address(), SIZE_MAX));
  EACH(size, 1, 1, 100, 513) {
    CUdeviceptr at = 0;
    SEE(cuMemAlloc(&at, size));
    SEE(at % 512);
    SEE(cuMemGetAddressRange(nullptr, out, at));
  }
  const CUdeviceptr block = zeros("block", 1000);
  unsigned* pinned = pinned_zeros("pinned");
  EACH(offset, 0, 999, 1000) SEE(cuMemGetAddressRange(out_address(), nullptr, block + offset));
  SEE(cuMemGetAddressRange(nullptr, nullptr, block));
  SEE(cuMemGetAddressRange(sink, sink, 0));
  EACH(width, 0, 1, 512, 513, 5000) SEE(cuMemAllocPitch(sink, out, width, 3, 4));
  EACH(element, 0, 1, 2, 8, 12, 16, 32) SEE(cuMemAllocPitch(sink, out, 100, 3, element));
  SEE(cuMemAllocPitch(sink, out, 100, 0, 4));
  SEE(cuMemAllocPitch(sink, out, kAbsurd, 1024, 4));
  SEE(cuMemFree(0));
  SEE(cuMemFree(block + 8));
  SEE(cuMemFree(address(ramp())));
  SEE(cuMemFreeHost(pointer(block)));
  SEE(cuMemFreeHost(nullptr));
  SEE(cuMemFreeHost(ramp()));
  SEE(cuMemFreeHost(pinned_zeros("spare") + 1));
  SEE(cuMemHostGetDevicePointer(out_address(), pinned + 1, 0));
  SEE(cuMemHostGetDevicePointer(out_address(), pinned, 1));
  SEE(cuMemHostGetDevicePointer(out_address(), ramp(), 0));
  SEE(cuMemHostGetDevicePointer(out_address(), pointer(block), 0));
  SEE(cuMemHostGetFlags(out, pinned + 1));
  SEE(cuMemHostGetFlags(out, ramp()));
  SEE(cuMemHostGetFlags(out, pointer(block)));
  SEE(run(function("store"), address(pinned), 6));
  SEE(cuCtxSynchronize());
  SEE(pinned[0]);
  SEE(cuMemHostRegister(pinned, 4096, 0));
  SEE(cuMemHostUnregister(pinned));
  SEE(cuMemFree(address(pinned)));
  RANGE(time, 1, 2) SEE(cuMemFree(block));
  RANGE(time, 1, 2) SEE(cuMemFreeHost(pinned));
  SEE(cuMemGetAddressRange(sink, sink, block));
  SEE(cuMemAllocHost(out, 0));
  SEE(cuMemHostAlloc(out, 0, 0));
  EACH(flags, 0, 1, 2, 4, 7, 8) {
    NEW(void*, host, cuMemHostAlloc(&host, 100, flags));
    SEE(cuMemHostGetFlags(out, host));
    SEE(cuMemHostGetDevicePointer(sink, host, 0));
  }
  unsigned char* pages = ramp();
  SEE(cuMemHostRegister(nullptr, 4096, 0));
  SEE(cuMemHostRegister(pages, 0, 0));
  SEE(cuMemHostRegister(pages + 32768, 4096, 0x100));
  SEE(cuMemHostRegister(pages + 4096, 8192, CU_MEMHOSTREGISTER_DEVICEMAP));
  EACH(offset, 0, 4096, 8192, 12288) SEE(cuMemHostRegister(pages + offset, 8192, 0));
  EACH(offset, 40010, 40200) SEE(cuMemHostRegister(pages + offset, 100, 0));
  EACH(offset, 4096, 40000, 40010, 40110) SEE(cuMemHostGetFlags(out, pages + offset));
  NEW(CUdeviceptr, mapped, cuMemHostGetDevicePointer(&mapped, pages + 4100, 0));
  SEE(bytes(mapped, 4));
  EACH(offset, 4100, 4096, 4096, 60000) SEE(cuMemHostUnregister(pages + offset));
  SEE(cuMemFreeHost(pages + 12288));
  SEE(cuMemHostUnregister(nullptr));
  SEE(cuMemGetInfo(nullptr, sink));
  SEE(cuMemAlloc(nullptr, 16));
  SEE(cuMemAllocHost(nullptr, 16));
}

void see_attributes(CUdeviceptr at) {
  EACH(attribute, 1, 3, 4, 11, 17) SEE(cuPointerGetAttribute(out_pointer(), as{attribute}, at));
  EACH(attribute, 2, 6, 8, 9, 10, 12, 13, 14, 16) SEE(cuPointerGetAttribute(out_as<size_t>(), as{attribute}, at));
  SEE(cuPointerGetAttribute(out_as<size_t>(), as{99}, at));
  SEE(cuMemGetAddressRange(nullptr, out, at));
  EACH(attribute, 1, 3, 4) {
    SEE(cuPointerGetAttributes(1, ref<CUpointer_attribute>(as{attribute}), ref(out_pointer()), at));
  }
  EACH(attribute, 2, 8, 9, 12, 99) {
    SEE(cuPointerGetAttributes(1, ref<CUpointer_attribute>(as{attribute}), ref<void*>(out_as<int>()), at));
  }
  cudaPointerAttributes runtime{};
  SEE(cudaPointerGetAttributes(&runtime, pointer(at)));
  SEE(runtime.type);
  SEE(runtime.device);
  SEE(runtime.devicePointer);
  SEE(runtime.hostPointer);
}

SECTION(pointers) {
  enter();
  give_name("pageable", address(ramp()), 4096);
  give_name("registered", address(ramp() + 8192), 4096);
  SEE(cuMemHostRegister(ramp() + 8192, 4096, 0));
  NEW(CUmemoryPool, pool, cuDeviceGetDefaultMemPool(&pool, 0));
  CUdeviceptr pooled = 0;
  SEE(cuMemAllocAsync(&pooled, 1000, nullptr));
  give_name("pooled", pooled, 1000);
  const CUdeviceptr device = zeros("device", 1000);
  EACH(kind, "device") see_attributes(device + 8);
  EACH(kind, "pinned") see_attributes(address(pinned_zeros("pinned", 1000)) + 8);
  EACH(kind, "registered") see_attributes(address(ramp()) + 8200);
  EACH(kind, "pooled") see_attributes(pooled + 8);
  EACH(kind, "pageable") see_attributes(address(ramp()) + 8);
  EACH(kind, "null") see_attributes(0);
  SEE(cuPointerSetAttribute(ref(1), CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, device));
  SEE(cuPointerGetAttribute(out_as<int>(), CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, device));
  SEE(cuPointerSetAttribute(ref(1), CU_POINTER_ATTRIBUTE_MEMORY_TYPE, device));
  SEE(cuMemFree(device));
  EACH(kind, "freed") see_attributes(device);
}

void see_pool(CUmemoryPool pool) {
  SEE(cuCtxSynchronize());
  RANGE(attribute, 1, 8) SEE(cuMemPoolGetAttribute(pool, as{attribute}, out_as<size_t>()));
}

SECTION(pools) {
  enter();
  CUstream stream = new_stream("stream");
  NEW(CUmemoryPool, standard, cuDeviceGetDefaultMemPool(&standard, 0));
  SEE(cuDeviceGetMemPool(out, 0));
  SEE(cuMemPoolDestroy(standard));
  SEE(cuMemAllocAsync(out_address(), 0, stream));
  NEW(CUdeviceptr, first, cuMemAllocAsync(&first, 1000, stream));
  see_pool(standard);
  SEE(cuMemFreeAsync(0, stream));
  SEE(cuMemFreeAsync(first + 8, stream));
  SEE(cuMemFreeAsync(first, stream));
  see_pool(standard);
  SEE(cuMemFreeAsync(first, stream));
  RANGE(attribute, 5, 9) RANGE(value, 0, 1) SEE(cuMemPoolSetAttribute(standard, as{attribute}, ref<size_t>(value)));
  see_pool(standard);
  SEE(cuMemFreeAsync(zeros("plain"), stream));
  SEE(cuMemFreeAsync(address(ramp()), stream));
  CUmemPoolProps props{};
  props.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  props.location = kDevice;
  VARY(props, allocType = as{0}, cuMemPoolCreate(sink, &props));
  VARY(props, location.id = 1, cuMemPoolCreate(sink, &props));
  VARY(props, location.type = as{0}, cuMemPoolCreate(sink, &props));
  VARY(props, location.type = CU_MEM_LOCATION_TYPE_HOST, cuMemPoolCreate(sink, &props));
  VARY(props, handleTypes = CU_MEM_HANDLE_TYPE_WIN32, cuMemPoolCreate(sink, &props));
  props.maxSize = 32 * kMiB;
  NEW(CUmemoryPool, own, cuMemPoolCreate(&own, &props));
  SEE(cuMemPoolSetAttribute(own, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, ref(SIZE_MAX)));
  SEE(cuMemAllocFromPoolAsync(sink, 65 * kMiB, own, stream));
  SEE(cuDeviceSetMemPool(0, own));
  SEE(cuDeviceGetMemPool(out, 0));
  NEW(CUdeviceptr, second, cuMemAllocAsync(&second, 3000, stream));
  SEE(cuMemFreeAsync(second, stream));
  see_pool(own);
  SEE(cuMemPoolTrimTo(own, 0));
  see_pool(own);
  SEE(cuMemPoolGetAccess(out, own, ref(CUmemLocation(kDevice))));
  EACH(flags, 0, 1, 3) SEE(cuMemPoolSetAccess(own, ref(CUmemAccessDesc{kDevice, as{flags}}), 1));
  SEE(cuMemPoolExportToShareableHandle(out_as<int>(), own, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0));
  NEW(CUdeviceptr, survivor, cuMemAllocFromPoolAsync(&survivor, 16, own, stream));
  SEE(cuIpcGetMemHandle(sink, survivor));
  SEE(cuMemPoolDestroy(own));
  SEE(cuDeviceGetMemPool(out, 0));
  SEE(run(function("store"), survivor, 4, stream));
  SEE(words(survivor));
  SEE(cuMemFree(survivor));
  SEE(cuMemPoolDestroy(nullptr));
  SEE(cuMemAllocFromPoolAsync(sink, 16, nullptr, stream));
}

SECTION(virtual_memory) {
  enter();
  constexpr size_t kPage = 2 * kMiB;
  constexpr auto kDescriptor = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
  using Handle = CUmemGenericAllocationHandle;
  CUmemAllocationProp props{};
  props.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  props.location = kDevice;
  RANGE(option, 0, 2) SEE(cuMemGetAllocationGranularity(out, &props, as{option}));
  EACH(size, size_t{0}, size_t{1000}, size_t{4096}, kMiB, kAbsurd) SEE(cuMemAddressReserve(sink, size, 0, 0, 0));
  EACH(size, 0, 4096) SEE(cuMemCreate(sink, size, &props, 0));
  SEE(cuMemAddressReserve(sink, kPage, 3, 0, 0));
  SEE(cuMemAddressReserve(sink, kPage, 0, 0, 1));
  SEE(cuMemCreate(sink, kPage, &props, 1));
  VARY(props, type = as{0}, cuMemCreate(sink, kPage, &props, 0));
  VARY(props, location.id = 1, cuMemCreate(sink, kPage, &props, 0));
  VARY(props, location.type = CU_MEM_LOCATION_TYPE_HOST, cuMemCreate(sink, kPage, &props, 0));
  VARY(props, requestedHandleTypes = CU_MEM_HANDLE_TYPE_WIN32, cuMemCreate(sink, kPage, &props, 0));
  NEW(CUdeviceptr, range, cuMemAddressReserve(&range, 8 * kPage, 0, 0, 0));
  give_name("range", range, 8 * kPage);
  SEE(range % kPage);
  NEW(Handle, small, cuMemCreate(&small, kPage, &props, 0));
  props.requestedHandleTypes = kDescriptor;
  NEW(Handle, large, cuMemCreate(&large, 2 * kPage, &props, 0));
  const auto allow = [](CUdeviceptr at, size_t size, int flags) {
    return cuMemSetAccess(at, size, ref(CUmemAccessDesc{kDevice, as{flags}}), 1);
  };
  SEE(allow(range, kPage, 3));
  SEE(cuMemGetAccess(out, &kDevice, range));
  SEE(cuMemUnmap(range, kPage));
  SEE(cuPointerGetAttribute(out_as<int>(), CU_POINTER_ATTRIBUTE_MEMORY_TYPE, range));
  SEE(cuMemMap(range + 4096, kPage, 0, small, 0));
  SEE(cuMemMap(range, 4096, 0, small, 0));
  SEE(cuMemMap(range, 2 * kPage, 0, small, 0));
  SEE(cuMemMap(range, kPage, 0, small, 1));
  SEE(cuMemMap(range, kPage, 0, small, 0));
  SEE(cuMemMap(range, kPage, 0, small, 0));
  SEE(cuMemMap(range + kPage, 2 * kPage, 0, large, 0));
  SEE(cuMemMap(range + 6 * kPage, kPage, 0, large, 0));
  SEE(cuMemMap(range + 7 * kPage, kPage, kPage, large, 0));
  SEE(cuMemGetAccess(out, &kDevice, range));
  SEE(allow(range, 4 * kPage, 3));
  SEE(allow(range + kPage, kPage, 3));
  SEE(allow(range, kPage, 2));
  SEE(allow(range, 3 * kPage, 3));
  SEE(cuMemGetAccess(out, &kDevice, range + kPage));
  SEE(cuMemcpyHtoD(range + kPage - 4, ramp(), 8));
  SEE(bytes(range + kPage - 4, 8));
  EACH(kind, "mapped") see_attributes(range + kPage + 8);
  NEW(Handle, retained, cuMemRetainAllocationHandle(&retained, pointer(range + 8)));
  SEE(retained == small);
  SEE(cuMemRetainAllocationHandle(sink, pointer(zeros("plain"))));
  props = {};
  SEE(cuMemGetAllocationPropertiesFromHandle(&props, large));
  SEE(props.requestedHandleTypes);
  int file = -1;
  SEE(cuMemExportToShareableHandle(&file, small, kDescriptor, 0));
  SEE(cuMemExportToShareableHandle(&file, large, kDescriptor, 0));
  NEW(Handle, imported, cuMemImportFromShareableHandle(&imported, pointer(file), kDescriptor));
  SEE(cuMemMap(range + 4 * kPage, 2 * kPage, 0, imported, 0));
  SEE(allow(range + 4 * kPage, 2 * kPage, 1));
  SEE(cuMemRelease(imported));
  SEE(cuMemRelease(large));
  SEE(bytes(range + 4 * kPage, 4));
  NEW(CUdeviceptr, spare, cuMemAddressReserve(&spare, 2 * kPage, 0, 0, 0));
  SEE(cuMemMap(spare, kPage, 0, small, 0));
  SEE(cuMemAddressFree(spare, 2 * kPage));
  SEE(cuMemFree(spare));
  SEE(cuMemUnmap(spare, kPage));
  RANGE(pages, 1, 2) SEE(cuMemAddressFree(spare, pages * kPage));
  SEE(cuMemRelease(0));
  SEE(cuMemUnmap(range + kPage, kPage));
  SEE(cuMemUnmap(range, 3 * kPage));
  SEE(cuMemMap(range, kPage, 0, small, 0));
  EACH(access, 1, 0) {
    SEE(allow(range, kPage, access));
    SEE(bytes(range + kPage - 4, 4));
    SEE(cuMemcpyHtoD(range, ramp(), 4));
    SEE(cuCtxSynchronize());
  }
  SEE(allow(range, kPage, 1));
  SEE(run(function("store"), range, 1));
  SEE(cuCtxSynchronize());
}

struct Exported {
  CUipcMemHandle memory;
  CUipcEventHandle event;
};

void import_from(int pipe_end) {
  alarm(10);
  Exported exported{};
  if (read(pipe_end, &exported, sizeof exported) != sizeof exported) return;
  enter();
  NEW(CUdeviceptr, shared, cuIpcOpenMemHandle(&shared, exported.memory, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
  SEE(cuIpcOpenMemHandle(out_address(), exported.memory, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
  NEW(CUevent, event, cuIpcOpenEventHandle(&event, exported.event));
  SEE(cuEventSynchronize(event));
  SEE(bytes(shared, 4));
  SEE(cuMemsetD8(shared, 9, 2));
  SEE(cuCtxSynchronize());
  RANGE(time, 1, 3) SEE(cuIpcCloseMemHandle(shared));
}

SECTION(interprocess) {
  int ends[2] = {};
  if (pipe(ends) != 0) return;
  if (fork() == 0) {
    close(ends[1]);
    EACH(process, "importer") import_from(ends[0]);
    return;
  }
  enter();
  const CUdeviceptr block = zeros("block");
  CUevent event = new_event("event", CU_EVENT_INTERPROCESS | CU_EVENT_DISABLE_TIMING);
  Exported exported{};
  SEE(cuIpcGetMemHandle(sink, block + 8));
  SEE(cuIpcGetMemHandle(sink, address(pinned_zeros("pinned"))));
  SEE(cuIpcGetMemHandle(sink, address(ramp())));
  SEE(cuIpcGetEventHandle(sink, new_event("plain")));
  SEE(cuIpcGetMemHandle(&exported.memory, block));
  SEE(cuIpcGetEventHandle(&exported.event, event));
  SEE(cuIpcOpenMemHandle(sink, exported.memory, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
  SEE(cuIpcOpenEventHandle(sink, exported.event));
  SEE(cuMemcpyHtoD(block, ramp(), 4));
  SEE(cuEventRecord(event, nullptr));
  SEE(cuCtxSynchronize());
  int status = 0;
  if (write(ends[1], &exported, sizeof exported) == sizeof exported) wait(&status);
  SEE(status);
  SEE(bytes(block, 4));
  SEE(cuIpcCloseMemHandle(block));
}

}  // namespace
}  // namespace survey
