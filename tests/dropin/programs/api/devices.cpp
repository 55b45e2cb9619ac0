// Initialization, devices, contexts, entry points and the names of errors.
#include <cstring>

#include "fixtures.h"

namespace survey {
namespace {

// What differs between two H100s, or between the systems that they are in.
bool is_of_the_machine(int attribute) {
  for (const int each : {CU_DEVICE_ATTRIBUTE_CLOCK_RATE,
                         CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
                         CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT,
                         CU_DEVICE_ATTRIBUTE_COMPUTE_MODE,
                         CU_DEVICE_ATTRIBUTE_ECC_ENABLED,
                         CU_DEVICE_ATTRIBUTE_PCI_BUS_ID,
                         CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID,
                         CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE,
                         CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH,
                         CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE,
                         CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT,
                         CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID,
                         CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY,
                         CU_DEVICE_ATTRIBUTE_MULTI_GPU_BOARD,
                         CU_DEVICE_ATTRIBUTE_MULTI_GPU_BOARD_GROUP_ID,
                         CU_DEVICE_ATTRIBUTE_HOST_NATIVE_ATOMIC_SUPPORTED,
                         CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO,
                         CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS,
                         CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS,
                         CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM,
                         CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED,
                         CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES,
                         CU_DEVICE_ATTRIBUTE_DIRECT_MANAGED_MEM_ACCESS_FROM_HOST,
                         CU_DEVICE_ATTRIBUTE_MAX_PERSISTING_L2_CACHE_SIZE,
                         CU_DEVICE_ATTRIBUTE_MAX_ACCESS_POLICY_WINDOW_SIZE,
                         CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED,
                         CU_DEVICE_ATTRIBUTE_READ_ONLY_HOST_REGISTER_SUPPORTED,
                         CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_SUPPORTED,
                         CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_FLUSH_WRITES_OPTIONS,
                         CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WRITES_ORDERING,
                         CU_DEVICE_ATTRIBUTE_MEMPOOL_SUPPORTED_HANDLE_TYPES,
                         CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED,
                         CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_FABRIC_SUPPORTED}) {
    if (attribute == each) return true;
  }
  return attribute >= CU_DEVICE_ATTRIBUTE_NUMA_CONFIG;  // The later ones describe the host.
}

void try_calls() {
  SEE(cuDeviceGetCount(out));
  SEE(cuDeviceGet(out, 0));
  SEE(cuDeviceGetAttribute(out, CU_DEVICE_ATTRIBUTE_WARP_SIZE, 0));
  SEE(cuDevicePrimaryCtxGetState(0, sink, out));
  SEE(cuDeviceGetDefaultMemPool(out, 0));
  SEE(cuCtxGetCurrent(out));
  SEE(cuCtxGetDevice(out));
  SEE(cuCtxGetFlags(out));
  SEE(cuCtxGetApiVersion(nullptr, out));
  SEE(cuCtxGetLimit(out, CU_LIMIT_STACK_SIZE));
  SEE(cuCtxGetStreamPriorityRange(sink, out));
  SEE(cuCtxSynchronize());
  SEE(cuCtxPopCurrent(out));
  SEE(cuCtxSetCurrent(nullptr));
  SEE(cuMemAlloc(sink, 16));
  SEE(cuMemAlloc(sink, 0));
  SEE(cuMemFree(0));
  SEE(cuMemFreeHost(nullptr));
  SEE(cuMemAllocHost(sink, 16));
  SEE(cuMemGetInfo(sink, sink));
  SEE(cuMemAddressReserve(sink, 2 * kMiB, 0, 0, 0));
  SEE(cuMemcpyHtoD(0, ramp(), 0));
  SEE(cuPointerGetAttribute(out_as<int>(), CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address(ramp())));
  SEE(cuModuleLoadData(sink, kPtx));
  SEE(cuModuleGetLoadingMode(out));
  SEE(cuLibraryLoadData(sink, kPtx, nullptr, nullptr, 0, nullptr, nullptr, 0));
  SEE(cuLinkCreate(0, nullptr, nullptr, sink));
  SEE(cuStreamCreate(sink, 0));
  SEE(cuStreamQuery(nullptr));
  SEE(cuStreamSynchronize(nullptr));
  SEE(cuStreamIsCapturing(nullptr, out));
  SEE(cuEventCreate(sink, 0));
  SEE(cuGraphCreate(sink, 0));
  SEE(cuLaunchKernel(nullptr, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
}

SECTION(start) {
  SEE(cuDriverGetVersion(sink));
  SEE(cuDriverGetVersion(nullptr));
  SEE(cuGetProcAddress("cuInit", out, 13000, 0, nullptr));
  EACH(before, "cuInit") try_calls();
  SEE(cuInit(0));
  SEE(cuInit(0));
  SEE(cuInit(1));
  EACH(before, "a context") try_calls();
}

SECTION(device) {
  SEE(cuInit(0));
  RANGE(attribute, 0, CU_DEVICE_ATTRIBUTE_MAX - 1) {
    if (!is_of_the_machine(attribute)) SEE(cuDeviceGetAttribute(out, as{attribute}, 0));
  }
  SEE(cuDeviceGetAttribute(out, as{9999}, 0));
  EACH(device, -1, 1) {
    SEE(cuDeviceGet(out, device));
    SEE(cuDeviceGetAttribute(out, CU_DEVICE_ATTRIBUTE_WARP_SIZE, device));
    SEE(cuDeviceGetName(sink, 64, device));
    SEE(cuDeviceTotalMem(sink, device));
    SEE(cuDeviceGetUuid(sink, device));
    SEE(cuDeviceGetDefaultMemPool(sink, device));
    SEE(cuDevicePrimaryCtxRetain(sink, device));
    SEE(cuCtxCreate(sink, nullptr, 0, device));
  }
  char text[64] = {};
  EACH(length, 1, 4) {
    SEE(cuDeviceGetName(text, length, 0));
    SEE(std::strlen(text));
  }
  SEE(cuDeviceGetPCIBusId(text, 4, 0));
  SEE(cuDeviceGetPCIBusId(text, sizeof text, 0));
  SEE(cuDeviceGetByPCIBusId(out, text));
  SEE(cuDeviceGetByPCIBusId(out, "nonsense"));
  SEE(cuDeviceGetByPCIBusId(out, "7fff:7f:1f.0"));
  SEE(cuDeviceGetLuid(text, sink, 0));
  SEE(cuDeviceComputeCapability(out, sink, 0));
  SEE(cuDeviceGetTexture1DLinearMaxWidth(out, CU_AD_FORMAT_FLOAT, 4, 0));
  SEE(cuDeviceGetExecAffinitySupport(out, CU_EXEC_AFFINITY_TYPE_SM_COUNT, 0));
  RANGE(peer, 0, 1) {
    SEE(cuDeviceCanAccessPeer(out, 0, peer));
    SEE(cuDeviceGetP2PAttribute(out, CU_DEVICE_P2P_ATTRIBUTE_ACCESS_SUPPORTED, 0, peer));
  }
  SEE(cuDeviceGet(nullptr, 0));
  SEE(cuDeviceGetCount(nullptr));
  SEE(cuDeviceGetName(nullptr, 64, 0));
  SEE(cuDeviceGetAttribute(nullptr, CU_DEVICE_ATTRIBUTE_WARP_SIZE, 0));
  SEE(cuDeviceTotalMem(nullptr, 0));
}

SECTION(error_names) {
  const std::string unknown = cudaGetErrorName(as{12345});
  SEE(unknown);
  RANGE(code, 0, 999) {
    if (const char* name = nullptr; cuGetErrorName(as{code}, &name) == CUDA_SUCCESS) see("driver", name);
    if (const char* name = cudaGetErrorName(as{code}); name != unknown) see("runtime", name);
  }
  const char* text = "unchanged";
  SEE(cuGetErrorName(as{12345}, &text));
  SEE(text);
  SEE(cuGetErrorString(as{12345}, sink));
  SEE(cuGetErrorString(CUDA_ERROR_INVALID_VALUE, sink));
}

SECTION(entry_points) {
  SEE(cuInit(0));
  const auto look_up = [](const char* symbol, int version, int flags) {
    void* found = nullptr;
    CUdriverProcAddressQueryResult status = as{3};
    const CUresult result = cuGetProcAddress(symbol, &found, version, flags, &status);
    return show(result) + ", status " + show(status) + ", " + show(found);
  };
  EACH(symbol, "cuMemAlloc", "cuMemAlloc_v2", "cuMemAllocAsync", "cuLaunchKernelEx", "cuCtxCreate", "cuNoSuchCall", "",
       "cudaMalloc") {
    EACH(version, 0, 2000, 3020, 11010, 11020, 12000, 13000, 99000) SEE(look_up(symbol, version, 0));
  }
  RANGE(flags, 0, 4) SEE(look_up("cuStreamQuery", 13000, flags));
  const auto entry = [](const char* symbol, int version, int flags) {
    void* found = nullptr;
    cuGetProcAddress(symbol, &found, version, flags, nullptr);
    return found;
  };
  EACH(symbol, "cuStreamQuery", "cuLaunchKernel", "cuMemcpyHtoD", "cuMemAlloc", "cuEventRecord", "cuEventQuery") {
    SEE(entry(symbol, 13000, 0) == entry(symbol, 13000, CU_GET_PROC_ADDRESS_LEGACY_STREAM));
    SEE(entry(symbol, 13000, 0) == entry(symbol, 13000, CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM));
  }
  EACH(symbol, "cuCtxCreate", "cuCtxGetDevice", "cuCtxSynchronize", "cuGetProcAddress", "cuGraphInstantiate",
       "cuGraphAddKernelNode", "cuGraphExecUpdate", "cuGraphGetEdges", "cuGraphAddNode", "cuStreamGetCaptureInfo",
       "cuStreamGetCtx", "cuStreamWaitValue32", "cuEventElapsedTime", "cuDeviceGetUuid", "cuMemcpyBatchAsync") {
    std::string versions;
    void* previous = nullptr;
    for (int version = 2000; version <= 13000; version += 10) {
      void* found = entry(symbol, version, 0);
      if (found != previous) versions += ' ' + show(version);
      previous = found;
    }
    observe("changes at", versions, false);
  }
  SEE(cuGetProcAddress("cuInit", nullptr, 13000, 0, nullptr));
  SEE(cuGetProcAddress(nullptr, sink, 13000, 0, nullptr));
}

void see_primary_state() {
  unsigned flags = 0;
  SEE(cuDevicePrimaryCtxGetState(0, &flags, out));
  SEE(flags);
}

SECTION(context_primary) {
  SEE(cuInit(0));
  see_primary_state();
  SEE(cuDevicePrimaryCtxRelease(0));
  SEE(cuDevicePrimaryCtxReset(0));
  EACH(flags, 3, 8, 0x10, 0x10000, 4) SEE(cuDevicePrimaryCtxSetFlags(0, flags));
  see_primary_state();
  NEW(CUcontext, context, cuDevicePrimaryCtxRetain(&context, 0));
  SEE(cuCtxGetCurrent(out));
  SEE(cuDevicePrimaryCtxRetain(out, 0));
  SEE(cuCtxSetCurrent(context));
  SEE(cuCtxGetFlags(out));
  SEE(cuCtxGetApiVersion(context, out));
  SEE(cuDevicePrimaryCtxSetFlags(0, CU_CTX_SCHED_YIELD));
  SEE(cuCtxGetFlags(out));
  SEE(cuDevicePrimaryCtxRelease(0));
  see_primary_state();
  const CUdeviceptr lost = zeros("lost");
  SEE(cuDevicePrimaryCtxReset(0));
  see_primary_state();
  SEE(cuCtxGetCurrent(out));
  SEE(cuCtxGetDevice(out));
  SEE(cuCtxSynchronize());
  SEE(cuMemAlloc(sink, 16));
  SEE(cuDevicePrimaryCtxRetain(out, 0));
  SEE(cuMemFree(lost));
  SEE(cuMemAlloc(sink, 16));
  RANGE(release, 1, 3) {
    SEE(cuDevicePrimaryCtxRelease(0));
    see_primary_state();
  }
  SEE(cuCtxGetCurrent(out));
  SEE(cuMemAlloc(sink, 16));
}

SECTION(context_stack) {
  enter();
  EACH(flags, 3, 0x10000) SEE(cuCtxCreate(sink, nullptr, flags, 0));
  const CUdeviceptr outer = zeros("outer");
  CUstream outer_stream = new_stream("outer_stream");
  CUevent outer_event = new_event("outer_event");
  CUfunction store = function("store");
  NEW(CUcontext, second, cuCtxCreate(&second, nullptr, CU_CTX_SCHED_BLOCKING_SYNC, 0));
  SEE(cuCtxGetCurrent(out));
  SEE(cuCtxGetFlags(out));
  SEE(cuCtxGetApiVersion(second, out));
  const CUdeviceptr inner = zeros("inner");
  SEE(cuMemcpyHtoD(outer, ramp(), 4));
  SEE(cuMemcpyPeer(inner, second, outer, primary, 4));
  SEE(bytes(inner, 4));
  SEE(cuPointerGetAttribute(out_pointer(), CU_POINTER_ATTRIBUTE_CONTEXT, outer));
  SEE(cuStreamGetCtx(outer_stream, out));
  SEE(cuStreamGetCtx(nullptr, out));
  SEE(cuStreamSynchronize(outer_stream));
  SEE(cuEventRecord(outer_event, nullptr));
  SEE(cuEventRecord(outer_event, outer_stream));
  SEE(cuStreamWaitEvent(nullptr, outer_event, 0));
  SEE(run(store, outer, 1));
  SEE(run(store, outer, 1, outer_stream));
  SEE(cuCtxSynchronize_v2(primary));
  SEE(cuCtxEnablePeerAccess(second, 0));
  SEE(cuCtxDisablePeerAccess(primary));
  SEE(cuCtxEnablePeerAccess(primary, 1));
  SEE(cuCtxEnablePeerAccess(primary, 0));
  SEE(cuMemFree(outer));
  std::thread([] { SEE(cuCtxGetCurrent(out)); }).join();
  SEE(cuCtxPushCurrent(nullptr));
  SEE(cuCtxPushCurrent(second));
  SEE(cuCtxSetCurrent(primary));
  SEE(cuCtxPopCurrent(out));
  SEE(cuCtxSetCurrent(nullptr));
  RANGE(pop, 1, 2) SEE(cuCtxPopCurrent(out));
  SEE(cuCtxPushCurrent(second));
  SEE(cuCtxPushCurrent(primary));
  SEE(cuCtxDestroy(nullptr));
  SEE(cuCtxDestroy(second));
  SEE(cuMemFree(inner));
  SEE(cuCtxPopCurrent(out));
  SEE(cuCtxGetCurrent(out));
  SEE(cuCtxSynchronize());
  SEE(cuMemAlloc(sink, 16));
  SEE(cuCtxPopCurrent(out));
  SEE(cuCtxDestroy(primary));
}

SECTION(context_settings) {
  enter();
  RANGE(limit, 0, 10) SEE(cuCtxGetLimit(out, as{limit}));
  const auto set_limit = [](CUlimit limit, size_t value) {
    const CUresult result = cuCtxSetLimit(limit, value);
    size_t now = 0;
    cuCtxGetLimit(&now, limit);
    return show(result) + ", now " + show(now);
  };
  EACH(size, 0, 1, 100, 1025, 1024) SEE(set_limit(CU_LIMIT_STACK_SIZE, size));
  SEE(set_limit(CU_LIMIT_STACK_SIZE, kAbsurd));
  EACH(size, 0, 1000, 1000001, 9000001) {
    SEE(set_limit(CU_LIMIT_PRINTF_FIFO_SIZE, size));
    SEE(set_limit(CU_LIMIT_MALLOC_HEAP_SIZE, size));
  }
  EACH(depth, 4, 25) SEE(set_limit(CU_LIMIT_DEV_RUNTIME_SYNC_DEPTH, depth));
  EACH(count, 1, 3000) SEE(set_limit(CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT, count));
  EACH(size, 0, 32, 33, 128, 256, 64) SEE(set_limit(CU_LIMIT_MAX_L2_FETCH_GRANULARITY, size));
  SEE(cuCtxSetLimit(as{99}, 1));
  SEE(cuCtxGetCacheConfig(out));
  RANGE(config, 1, 4) {
    SEE(cuCtxSetCacheConfig(as{config}));
    SEE(cuCtxGetCacheConfig(out));
  }
  RANGE(config, 1, 3) {
    SEE(cuCtxSetSharedMemConfig(as{config}));
    SEE(cuCtxGetSharedMemConfig(out));
  }
  SEE(cuCtxGetFlags(out));
  EACH(flags, 1, 3, 4, 8, 0x10, 0x80, 0x10000, 0) {
    SEE(cuCtxSetFlags(flags));
    SEE(cuCtxGetFlags(out));
  }
  SEE(cuCtxGetStreamPriorityRange(out, nullptr));
  SEE(cuCtxGetStreamPriorityRange(nullptr, out));
  SEE(cuCtxGetId(nullptr, sink));
  SEE(cuCtxGetDevice_v2(out, primary));
  SEE(cuCtxGetLimit(nullptr, CU_LIMIT_STACK_SIZE));
  SEE(cuCtxGetCurrent(nullptr));
}

// A kernel that keeps that many values alive at once.
CUfunction hungry_kernel(int values) {
  std::string loads;
  std::string stores;
  for (int i = 0; i < values; ++i) {
    loads += "ld.volatile.global.u32 r" + show(i) + ", [a];\n";
    stores += "st.volatile.global.u32 [a], r" + show(i) + ";\n";
  }
  const char* head = ".entry hungry(.param .u64 at) { .reg .u64 a; .reg .u32 r<300>; ld.param.u64 a, [at];\n";
  return function("hungry", load(ptx_with(head + loads + stores + "ret; }")));
}

SECTION(machine) {
  enter();
  char name[256] = {};
  SEE(cuDeviceGetName(name, sizeof name, 0));
  SEE(std::string(name));
  SEE(cuDeviceGetPCIBusId(name, sizeof name, 0));
  SEE(std::string(name));
  SEE(cuDriverGetVersion(out));
  SEE(cuDeviceTotalMem(out, 0));
  SEE(cuMemGetInfo(out, sink));
  RANGE(attribute, 1, CU_DEVICE_ATTRIBUTE_MAX) SEE(cuDeviceGetAttribute(out, as{attribute}, 0));
  RANGE(limit, 0, 6) SEE(cuCtxGetLimit(out, as{limit}));
  EACH(values, 40, 100, 280) {
    CUfunction hungry = hungry_kernel(values);
    RANGE(attribute, 0, 4) SEE(cuFuncGetAttribute(out, as{attribute}, hungry));
    EACH(threads, 32, 96, 256, 1024) SEE(cuOccupancyMaxActiveBlocksPerMultiprocessor(out, hungry, threads, 0));
    SEE(cuOccupancyMaxPotentialBlockSize(sink, out, hungry, nullptr, 0, 0));
    CUdeviceptr at = zeros("at");
    void* arguments[] = {&at};
    SEE(cuLaunchKernel(hungry, 1, 1, 1, 1024, 1, 1, 0, nullptr, arguments, nullptr));
  }
  EACH(kernel, "nothing", "store", "tiled") {
    RANGE(attribute, 2, 4) SEE(cuFuncGetAttribute(out, as{attribute}, function(kernel)));
  }
  CUfunction nothing = function("nothing");
  SEE(cuFuncSetAttribute(nothing, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1));
  SEE(cuFuncSetAttribute(nothing, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 200000));
  EACH(threads, 32u, 1024u) EACH(shared, 0u, 200000u) RANGE(size, 1, 16) {
    CUlaunchAttribute cluster{CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, {}, {}};
    cluster.value.clusterDim = {unsigned(size), 1, 1};
    const CUlaunchConfig config{unsigned(size), 1, 1, threads, 1, 1, shared, nullptr, &cluster, 1};
    SEE(cuOccupancyMaxActiveClusters(out, nothing, &config));
  }
}

}  // namespace
}  // namespace survey
