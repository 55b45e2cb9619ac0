// The Runtime API: what it adds to the driver's calls, and where its answers differ from theirs.
#include "fixtures.h"
#include "kernels.h"

namespace survey {
namespace {

unsigned* allocate(const char* name) {
  void* memory = nullptr;
  cudaMalloc(&memory, 4096);
  cudaMemset(memory, 0, 4096);
  give_name(name, address(memory), 4096);
  return static_cast<unsigned*>(memory);
}

#define SEE_ACTIVATION(call) see(#call, call), SEE(cuDevicePrimaryCtxGetState(0, sink, out))

SECTION(runtime_device) {
  SEE(cudaGetLastError());
  SEE(cudaRuntimeGetVersion(out));
  SEE_ACTIVATION(cudaGetDeviceCount(out));
  SEE_ACTIVATION(cudaGetDevice(out));
  SEE_ACTIVATION(cudaGetDeviceProperties(sink, 0));
  SEE_ACTIVATION(cudaGetDeviceFlags(out));
  SEE(cuCtxGetCurrent(out));
  SEE_ACTIVATION(cudaSetDeviceFlags(cudaDeviceScheduleYield));
  SEE_ACTIVATION(cudaSetDevice(0));
  SEE(cuCtxGetCurrent(out));
  EACH(flags, 3, 4, 8, 0x10000) {
    SEE(cudaSetDeviceFlags(flags));
    SEE(cudaGetDeviceFlags(out));
  }
  EACH(device, -1, 0, 1) {
    SEE(cudaSetDevice(device));
    SEE(cudaInitDevice(device, 0, 0));
    SEE(cudaGetDeviceProperties(sink, device));
    SEE(cudaDeviceGetAttribute(out, cudaDevAttrWarpSize, device));
    SEE(cudaDeviceGetDefaultMemPool(sink, device));
    SEE(cudaDeviceCanAccessPeer(out, 0, device));
    SEE(cudaDeviceEnablePeerAccess(device, 0));
    SEE(cudaDeviceDisablePeerAccess(device));
    SEE(cudaDeviceGetP2PAttribute(out, cudaDevP2PAttrAccessSupported, 0, device));
    SEE(cudaSetValidDevices(ref(int{device}), 1));
  }
  SEE(cudaDeviceGetAttribute(out, as{9999}, 0));
  SEE(cudaGetDevice(out));
  RANGE(time, 1, 2) SEE(cudaPeekAtLastError());
  std::thread([] { SEE(cudaGetLastError()); }).join();
  RANGE(time, 1, 2) SEE(cudaGetLastError());
  SEE(cuMemFree(8), cudaGetLastError());
  EACH(limit, 0, 1, 2, 3, 4, 5, 6, 99) SEE(cudaDeviceGetLimit(out, as{limit}));
  SEE(cudaDeviceSetLimit(as{99}, 1));
  SEE(cudaDeviceSetCacheConfig(as{9}));
  SEE(cudaDeviceGetStreamPriorityRange(nullptr, out));
  SEE(cudaChooseDevice(out, sink));
  EACH(symbol, "cuMemAlloc", "cuNoSuchCall") EACH(version, 1000, 12000, 99000) {
    void* found = nullptr;
    SEE(cudaGetDriverEntryPointByVersion(symbol, &found, version, cudaEnableDefault, out));
    SEE(found != nullptr);
  }
  unsigned* lost = allocate("lost");
  SEE(cudaMemcpyToSymbol(compiled.counter, ref(9), 4, 0, cudaMemcpyHostToDevice));
  SEE(cudaDeviceSetLimit(cudaLimitStackSize, 2048));
  SEE(cudaSetDevice(1));
  SEE_ACTIVATION(cudaDeviceReset());
  SEE(cudaGetLastError());
  SEE(cuCtxGetCurrent(out));
  SEE(cudaGetDeviceFlags(out));
  SEE_ACTIVATION(cudaFree(lost));
  SEE(cudaDeviceGetLimit(out, cudaLimitStackSize));
  SEE(cudaMemcpyFromSymbol(out_as<int>(), compiled.counter, 4, 0, cudaMemcpyDeviceToHost));
  SEE(cudaRuntimeGetVersion(nullptr));
  SEE(cudaGetDevice(nullptr));
  SEE(cudaGetDeviceCount(nullptr));
  SEE(cudaGetDeviceProperties(nullptr, 0));
}

SECTION(runtime_memory) {
  unsigned* a = allocate("a");
  unsigned* b = allocate("b");
  unsigned char* host = ramp();
  SEE(cudaMalloc(out, 0));
  SEE(cudaMalloc(out, kAbsurd));
  SEE(cudaMallocHost(out, 0));
  SEE(cudaMallocAsync(out, 0, nullptr));
  SEE(cudaHostAlloc(sink, 16, 8));
  EACH(width, 0, 1, 513) SEE(cudaMallocPitch(sink, out, width, 2));
  SEE(cudaMallocPitch(sink, out, 8, 0));
  SEE(cudaFree(a + 1));
  SEE(cudaFree(host));
  SEE(cudaFreeHost(nullptr));
  SEE(cudaFreeHost(host));
  SEE(cudaFreeAsync(nullptr, nullptr));
  SEE(cudaFreeArray(nullptr));
  SEE(cudaHostGetDevicePointer(sink, host, 0));
  SEE(cudaHostGetFlags(out, host));
  RANGE(time, 1, 2) SEE(cudaHostRegister(host, 4096, 0));
  RANGE(time, 1, 2) SEE(cudaHostUnregister(host));
  SEE(cudaMemcpy(nullptr, nullptr, 0, cudaMemcpyHostToDevice));
  SEE(cudaMemcpy(nullptr, host, 4, cudaMemcpyHostToDevice));
  SEE(cudaMemcpy(a, host, 4097, cudaMemcpyHostToDevice));
  EACH(size, 0, 4) SEE(cudaMemcpy(a, host, size, as{5}));
  SEE(cudaMemset(nullptr, 0, 0));
  SEE(cudaMemset(a, 0, 4097));
  SEE(cudaMemset(host, 0, 4));
  SEE(cudaMemset(a, 0x1234, 3));
  SEE(bytes(address(a), 4));
  RANGE(device, 0, 1) SEE(cudaMemcpyPeer(b, device, a, 0, 4));
  RANGE(height, 0, 2) {
    SEE(cudaMemcpy2D(a, 2, host, 8, 4, height, cudaMemcpyHostToDevice));
    SEE(cudaMemset2D(a, 2, 0, 4, height));
  }
  cudaPitchedPtr volume{};
  SEE(cudaMalloc3D(&volume, {10, 3, 2}));
  see("volume", show(volume.pitch) + ' ' + show(volume.xsize) + ' ' + show(volume.ysize));
  SEE(cudaMemset3D(volume, 1, {10, 3, 2}));
  SEE(cudaMemset3D(volume, 1, {10, 4, 2}));
  SEE(cudaMemset3D(volume, 1, {10, 3, 3}));
  cudaMemcpy3DParms box{};
  box.srcPtr = {host, 4, 4, 2};
  box.dstPtr = volume;
  box.extent = {4, 2, 2};
  box.kind = cudaMemcpyHostToDevice;
  SEE(cudaMemcpy3D(&box));
  SEE(bytes(address(volume.ptr) + 3 * volume.pitch, 6));
  VARY(box, extent.width = 5, cudaMemcpy3D(&box));
  VARY(box, extent.height = 3, cudaMemcpy3D(&box));
  VARY(box, extent.depth = 0, cudaMemcpy3D(&box));
  VARY(box, dstPtr.ptr = nullptr, cudaMemcpy3D(&box));
  VARY(box, kind = as{5}, cudaMemcpy3D(&box));
  SEE(cudaGetSymbolSize(out, compiled.table));
  SEE(cudaGetSymbolSize(out, host));
  SEE(cudaGetSymbolAddress(sink, nullptr));
  SEE(cudaGetSymbolAddress(sink, compiled.append));
  SEE(cudaGetSymbolAddress(sink, static_cast<const char*>(compiled.table) + 4));
  SEE(cudaMemcpyToSymbol(a, host, 4, 0, cudaMemcpyHostToDevice));
  EACH(offset, 12, 13) SEE(cudaMemcpyToSymbol(compiled.table, ref(100), 4, offset, cudaMemcpyHostToDevice));
  EACH(kind, 0, 2, 4) SEE(cudaMemcpyToSymbol(compiled.counter, ref(20), 4, 0, as{kind}));
  SEE(cudaLaunchKernel(compiled.combine, 1, 1, nullptr, 0, nullptr));
  EACH(kind, 0, 1, 2, 4) SEE(cudaMemcpyFromSymbol(out_as<int>(), compiled.counter, 4, 0, as{kind}));
  SEE(cudaMalloc(nullptr, 16));
  unsigned* pinned = pinned_zeros("pinned");
  // Each kind of copy between each kind of memory. Those that may read device memory as the host's come last.
  give_name("pageable", address(host), 4096);
  using Place = void*;
  EACH(kind, 4, 3, 2, 1, 0) EACH(to, Place(host + 64), Place(pinned + 16), Place(b)) {
    EACH(from, Place(host), Place(pinned), Place(a)) SEE(cudaMemcpy(to, from, 4, as{kind}));
  }
}

SECTION(runtime_launches) {
  unsigned* order = allocate("order");
  SEE(launch_append(1, 1, 0, order, 1), cudaGetLastError());
  SEE(launch_append(0, 1, 0, order, 9), cudaGetLastError());
  SEE(launch_append(1, 1025, 0, order, 9), cudaGetLastError());
  SEE(launch_append(1, 1, 50000, order, 9), cudaDeviceSynchronize());
  SEE(cudaGetLastError());
  SEE(cudaLaunchKernel(compiled.bounded, 1, 129, nullptr, 0, nullptr));
  SEE(cudaLaunchKernel(compiled.bounded, {1, 65536}, 1, nullptr, 0, nullptr));
  RANGE(blocks, 2, 3) SEE(cudaLaunchKernel(compiled.paired, blocks, 1, nullptr, 0, nullptr));
  SEE(cudaLaunchCooperativeKernel(compiled.bounded, 100000, 128, nullptr, 0, nullptr));
  cudaLaunchAttribute cluster{cudaLaunchAttributeClusterDimension, {}, {}};
  const cudaLaunchConfig_t config{16, 1, 0, nullptr, &cluster, 1};
  EACH(size, 3u, 4u, 16u) {
    cluster.val.clusterDim = {size, 1, 1};
    SEE(cudaLaunchKernelExC(&config, compiled.bounded, nullptr));
  }
  EACH(size, 232449, 60000)
  SEE(cudaFuncSetAttribute(compiled.append, cudaFuncAttributeMaxDynamicSharedMemorySize, size));
  SEE(cudaFuncSetAttribute(compiled.append, as{0}, 1));
  SEE(launch_append(1, 1, 50000, order, 2), words(address(order)));
  NAME(compiled.append), NAME(compiled.bounded), NAME(compiled.paired);
  EACH(kernel, compiled.append, compiled.bounded, compiled.paired) {
    cudaFuncAttributes attributes{};
    SEE(cudaFuncGetAttributes(&attributes, kernel));
    SEE(attributes.maxThreadsPerBlock);
    SEE(attributes.constSizeBytes);
    SEE(attributes.ptxVersion);
    SEE(attributes.binaryVersion);
    SEE(attributes.maxDynamicSharedSizeBytes);
    SEE(attributes.preferredShmemCarveout);
    SEE(attributes.clusterDimMustBeSet);
    SEE(attributes.requiredClusterWidth);
    SEE(cudaFuncGetName(out, kernel));
    SEE(cudaFuncGetParamInfo(kernel, 1, out, sink));
    EACH(threads, 0, 128) SEE(cudaOccupancyMaxActiveBlocksPerMultiprocessor(out, kernel, threads, 0));
  }
  SEE(cudaLaunchKernel(compiled.speak, 1, 1, nullptr, 0, nullptr), cudaDeviceSynchronize());
  SEE(cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 2 * kMiB));
  SEE(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 16 * kMiB));
  NEW(cudaFunction_t, by_symbol, cudaGetFuncBySymbol(&by_symbol, compiled.append));
  SEE(run(by_symbol, address(order), 3));
  NEW(cudaKernel_t, handle, cudaGetKernel(&handle, compiled.append));
  SEE(cuKernelGetFunction(out, handle));
  unsigned digit = 4;
  void* arguments[] = {static_cast<void*>(&order), &digit};
  SEE(cudaLaunchKernel(handle, 1, 1, arguments, 0, cudaStreamPerThread));
  NEW(cudaGraph_t, graph, cudaGraphCreate(&graph, 0));
  cudaKernelNodeParams params{const_cast<void*>(compiled.append), 1, 1, 0, arguments, nullptr};
  NEW(cudaGraphNode_t, node, cudaGraphAddKernelNode(&node, graph, nullptr, 0, &params));
  params = {};
  SEE(cudaGraphKernelNodeGetParams(node, &params));
  SEE(params.func);
  SEE(cudaGraphAddMemcpyNode1D(sink, graph, &node, 1, order + 1, order, 4, cudaMemcpyDefault));
  SEE(cudaGraphAddMemcpyNodeToSymbol(sink, graph, &node, 1, compiled.counter, order, 8, 0, cudaMemcpyDefault));
  SEE(launch_once(graph));
  SEE(words(address(order), 2));
  VARY(params, blockDim = 1025, cudaGraphKernelNodeSetParams(node, &params));
  SEE(cudaStreamCreateWithFlags(sink, 2));
  SEE(cudaEventCreateWithFlags(sink, cudaEventInterprocess));
  SEE(cudaStreamDestroy(nullptr));
  SEE(cudaEventDestroy(nullptr));
  SEE(cudaEventRecord(nullptr, nullptr));
  SEE(cudaStreamBeginCapture(nullptr, cudaStreamCaptureModeGlobal));
  SEE(cudaGraphLaunch(nullptr, nullptr));
  NEW(CUcontext, own, cuCtxCreate(&own, nullptr, 0, 0));
  SEE(cudaMemcpyFromSymbol(out_as<int>(), compiled.counter, 4, 0, cudaMemcpyDefault));
  SEE(cuPointerGetAttribute(out_pointer(), CU_POINTER_ATTRIBUTE_CONTEXT, address(allocate("inner"))));
  SEE(cudaSetDevice(0));
  SEE(cuCtxGetCurrent(out));
  SEE(cudaLaunchKernel(function("append"), 1, 1, arguments, 0, nullptr));
  SEE(cudaLaunchKernel(nullptr, 1, 1, nullptr, 0, nullptr));
  SEE(cudaFuncGetAttributes(sink, nullptr));
  SEE(cudaLaunchKernel(compiled.counter, 1, 1, nullptr, 0, nullptr));
  SEE(cudaFuncGetAttributes(sink, compiled.counter));
}

SECTION(runtime_textures) {
  unsigned char* host = ramp();
  const auto try_format = [](int x, int y, int z, int w, int kind) {
    return cudaMallocArray(sink, ref(cudaCreateChannelDesc(x, y, z, w, as{kind})), 4, 4, 0);
  };
  RANGE(kind, 0, 3) EACH(bits, 0, 8, 16, 24, 32, 64) SEE(try_format(bits, 0, 0, 0, kind));
  SEE(try_format(8, 8, 8, 0, 0));
  SEE(try_format(8, 16, 0, 0, 0));
  SEE(try_format(8, 0, 8, 0, 0));
  const cudaChannelFormatDesc format = cudaCreateChannelDesc(8, 8, 0, 0, cudaChannelFormatKindUnsigned);
  SEE(cudaMallocArray(out, &format, 0, 0, 0));
  SEE(cudaMallocArray(sink, &format, 4, 4, cudaArrayLayered));
  SEE(cudaMalloc3DArray(sink, &format, {4, 0, 4}, 0));
  NEW(cudaArray_t, array, cudaMallocArray(&array, &format, 8, 4, 0));
  SEE(cudaArrayGetInfo(sink, reinterpret_cast<cudaExtent*>(out_as<size_t[3]>()), sink, array));
  SEE(cudaGetChannelDesc(reinterpret_cast<cudaChannelFormatDesc*>(out_as<int[5]>()), array));
  SEE(cuArrayGetDescriptor(sink, reinterpret_cast<CUarray>(array)));
  EACH(width, 15, 18, 16) SEE(cudaMemcpy2DToArray(array, 0, 0, host, 32, width, 4, cudaMemcpyHostToDevice));
  SEE(cudaMemcpy2DToArray(array, 0, 0, host, 8, 16, 4, cudaMemcpyHostToDevice));
  SEE(cudaMemcpy2DToArray(array, 0, 0, host, 32, 16, 4, cudaMemcpyDeviceToHost));
  SEE(cudaMemcpy2DFromArray(out_as<unsigned char[4]>(), 2, array, 2, 1, 2, 2, cudaMemcpyDefault));
  SEE(cudaMemcpyFromArray(out_as<unsigned char[4]>(), array, 14, 0, 4, cudaMemcpyDeviceToHost));
  cudaResourceDesc resource{};
  resource.res.array.array = array;
  cudaTextureDesc sampler{};
  RANGE(filter, 0, 1) RANGE(read, 0, 1) {
    sampler.filterMode = as{filter};
    sampler.readMode = as{read};
    NEW(cudaTextureObject_t, texture, cudaCreateTextureObject(&texture, &resource, &sampler, nullptr));
    cudaTextureDesc stored{};
    SEE(cudaGetTextureObjectTextureDesc(&stored, texture));
    SEE(stored.readMode);
  }
  SEE(cudaCreateSurfaceObject(sink, &resource));
  resource.resType = cudaResourceTypeLinear;
  RANGE(kind, 0, 2) {
    resource.res.linear = {allocate("linear"), cudaCreateChannelDesc(32, 0, 0, 0, as{kind}), 64};
    VARY(sampler, filterMode = cudaFilterModePoint, cudaCreateTextureObject(sink, &resource, &sampler, nullptr));
  }
  SEE(cudaDestroyTextureObject(0));
  SEE(cudaDestroySurfaceObject(0));
  SEE(cudaGetChannelDesc(sink, nullptr));
}

SECTION(runtime_nested) {
  unsigned* results = allocate("results");
  void* arguments[] = {static_cast<void*>(&results)};
  SEE(cudaLaunchKernel(nested_order, 1, 1, arguments, 0, nullptr));
  SEE(launch_append(1, 1, 0, results, 6), words(address(results)));
  SEE(cudaLaunchKernel(nested_errors, 1, 1, arguments, 0, nullptr));
  SEE(words(address(results), 11));
  SEE(cudaGetLastError());
}

SECTION(machine_properties) {
  cudaDeviceProp device{};
  SEE(cudaDriverGetVersion(out));
  SEE(cudaGetDeviceProperties(&device, 0));
  SEE(std::string(device.name));
  SEE(device.luidDeviceNodeMask);
  SEE(device.totalGlobalMem);
  SEE(device.sharedMemPerBlock);
  SEE(device.regsPerBlock);
  SEE(device.warpSize);
  SEE(device.memPitch);
  SEE(device.maxThreadsPerBlock);
  SEE(device.maxThreadsDim);
  SEE(device.maxGridSize);
  SEE(device.totalConstMem);
  SEE(device.major);
  SEE(device.minor);
  SEE(device.textureAlignment);
  SEE(device.texturePitchAlignment);
  SEE(device.multiProcessorCount);
  SEE(device.integrated);
  SEE(device.canMapHostMemory);
  SEE(device.maxTexture1D);
  SEE(device.maxTexture1DMipmap);
  SEE(device.maxTexture2D);
  SEE(device.maxTexture2DMipmap);
  SEE(device.maxTexture2DLinear);
  SEE(device.maxTexture2DGather);
  SEE(device.maxTexture3D);
  SEE(device.maxTexture3DAlt);
  SEE(device.maxTextureCubemap);
  SEE(device.maxTexture1DLayered);
  SEE(device.maxTexture2DLayered);
  SEE(device.maxTextureCubemapLayered);
  SEE(device.maxSurface1D);
  SEE(device.maxSurface2D);
  SEE(device.maxSurface3D);
  SEE(device.maxSurface1DLayered);
  SEE(device.maxSurface2DLayered);
  SEE(device.maxSurfaceCubemap);
  SEE(device.maxSurfaceCubemapLayered);
  SEE(device.surfaceAlignment);
  SEE(device.concurrentKernels);
  SEE(device.ECCEnabled);
  SEE(device.pciBusID);
  SEE(device.pciDeviceID);
  SEE(device.pciDomainID);
  SEE(device.tccDriver);
  SEE(device.asyncEngineCount);
  SEE(device.unifiedAddressing);
  SEE(device.memoryBusWidth);
  SEE(device.l2CacheSize);
  SEE(device.persistingL2CacheMaxSize);
  SEE(device.maxThreadsPerMultiProcessor);
  SEE(device.streamPrioritiesSupported);
  SEE(device.globalL1CacheSupported);
  SEE(device.localL1CacheSupported);
  SEE(device.sharedMemPerMultiprocessor);
  SEE(device.regsPerMultiprocessor);
  SEE(device.managedMemory);
  SEE(device.isMultiGpuBoard);
  SEE(device.multiGpuBoardGroupID);
  SEE(device.hostNativeAtomicSupported);
  SEE(device.pageableMemoryAccess);
  SEE(device.concurrentManagedAccess);
  SEE(device.computePreemptionSupported);
  SEE(device.canUseHostPointerForRegisteredMem);
  SEE(device.cooperativeLaunch);
  SEE(device.sharedMemPerBlockOptin);
  SEE(device.pageableMemoryAccessUsesHostPageTables);
  SEE(device.directManagedMemAccessFromHost);
  SEE(device.maxBlocksPerMultiProcessor);
  SEE(device.accessPolicyMaxWindowSize);
  SEE(device.reservedSharedMemPerBlock);
  SEE(device.hostRegisterSupported);
  SEE(device.sparseCudaArraySupported);
  SEE(device.hostRegisterReadOnlySupported);
  SEE(device.timelineSemaphoreInteropSupported);
  SEE(device.memoryPoolsSupported);
  SEE(device.gpuDirectRDMASupported);
  SEE(device.gpuDirectRDMAFlushWritesOptions);
  SEE(device.gpuDirectRDMAWritesOrdering);
  SEE(device.memoryPoolSupportedHandleTypes);
  SEE(device.deferredMappingCudaArraySupported);
  SEE(device.ipcEventSupported);
  SEE(device.clusterLaunch);
  SEE(device.unifiedFunctionPointers);
  SEE(device.deviceNumaConfig);
  SEE(device.deviceNumaId);
  SEE(device.mpsEnabled);
  SEE(device.hostNumaId);
  SEE(device.gpuPciDeviceID);
  SEE(device.gpuPciSubsystemID);
  SEE(device.hostNumaMultinodeIpcSupported);
}

}  // namespace
}  // namespace survey
