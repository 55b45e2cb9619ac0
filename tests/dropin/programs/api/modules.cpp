// Modules, libraries, linking, functions, launches and occupancy.
#include <cstring>

#include "fixtures.h"

namespace survey {
namespace {

CUresult try_load(const std::string& image) { return cuModuleLoadData(sink, image.c_str()); }

SECTION(modules) {
  enter();
  NEW(CUmodule, module, cuModuleLoadData(&module, kPtx));
  EACH(name, "store", "helper", "counter", "missing", "") SEE(cuModuleGetFunction(sink, module, name));
  CUfunction store = function("store", module);
  SEE(cuModuleGetFunction(out, module, "store"));
  SEE(cuFuncGetModule(out, store));
  SEE(cuFuncGetName(out, store));
  SEE(cuFuncIsLoaded(out, store));
  SEE(cuFuncLoad(store));
  SEE(cuModuleGetFunctionCount(out, module));
  EACH(room, 0, 1, 11, 64) SEE(cuModuleEnumerateFunctions(sink, room, module));
  EACH(name, "counter", "table", "hidden", "store", "missing") SEE(cuModuleGetGlobal(nullptr, out, module, name));
  SEE(cuModuleGetGlobal(nullptr, nullptr, module, "counter"));
  NEW(CUdeviceptr, table, cuModuleGetGlobal(&table, nullptr, module, "table"));
  NEW(CUdeviceptr, counter, cuModuleGetGlobal(&counter, nullptr, module, "counter"));
  SEE(words(table, 4));
  SEE(run(store, counter, 8));
  SEE(words(counter));
  SEE(cuMemGetAddressRange(nullptr, out, counter));
  SEE(cuPointerGetAttribute(out_as<int>(), CU_POINTER_ATTRIBUTE_MEMORY_TYPE, counter));
  SEE(cuMemcpyDtoH(sink, table, 20));
  NEW(CUdeviceptr, twin, cuModuleGetGlobal(&twin, nullptr, load(kPtx), "counter"));
  SEE(words(twin));
  SEE(cuMemFree(twin));
  SEE(cuModuleUnload(module));
  EACH(image, "", "garbage that is no image of any kind", "// a comment", ".version 8.0") SEE(try_load(image));
  EACH(body, "", ".entry k() { frobnicate; }", ".entry k() { ret; } .entry k() { ret; }",
       ".extern .func f(); .entry k() { call f; ret; }",
       ".extern .global .u32 g; .entry k() { st.global.u32 [g], 1; ret; }",
       ".entry k() { .shared .u32 s[20000]; st.volatile.shared.u32 [s], 1; ret; }", ".visible .const .u32 c[20000];",
       ".entry k() { wgmma.fence.sync.aligned; ret; }") {
    SEE(try_load(ptx_with(body)));
  }
  EACH(head, "9.9 .target sm_90", "7.0 .target sm_90", "9.0 .target sm_90a", "6.0 .target sm_50", "8.0 .target sm_89",
       "8.8 .target sm_100", "8.8 .target sm_100a", "8.0 .target sm_91") {
    SEE(try_load(".version " + std::string(head) + "\n.address_size 64\n.entry k() { ret; }"));
  }
  SEE(try_load(".version 8.0\n.target sm_90\n.address_size 32\n.entry k() { ret; }"));
  EACH(body, ".entry k() { ret; }", ".entry k() { frobnicate; }") {
    char log[1024] = {};
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void* values[] = {log, pointer(sizeof log)};
    SEE(cuModuleLoadDataEx(sink, ptx_with(body).c_str(), 2, options, values));
    SEE(log[0] != 0);
    SEE(static_cast<long>(address(values[1]) - std::strlen(log)));
  }
  EACH(option, 7, 9999) SEE(cuModuleLoadDataEx(sink, kPtx, 1, ref<CUjit_option>(as{option}), ref(pointer(9))));
  SEE(cuModuleLoad(sink, "no such file.ptx"));
  SEE(cuModuleLoadFatBinary(sink, kPtx));
  SEE(cuModuleUnload(nullptr));
  SEE(cuModuleGetFunction(sink, nullptr, "store"));
  SEE(cuModuleGetGlobal(sink, sink, nullptr, "counter"));
  SEE(cuModuleLoadData(sink, nullptr));
  SEE(cuModuleLoadData(nullptr, kPtx));
  SEE(cuModuleGetFunction(sink, load(kPtx), nullptr));
}

void see_link(std::initializer_list<const char*> bodies, CUdeviceptr result) {
  NEW(CUlinkState, link, cuLinkCreate(0, nullptr, nullptr, &link));
  for (const char* body : bodies) {
    std::string ptx = ptx_with(body);
    SEE(cuLinkAddData(link, CU_JIT_INPUT_PTX, ptx.data(), ptx.size() + 1, "part", 0, nullptr, nullptr));
  }
  void* image = nullptr;
  const CUresult completed = cuLinkComplete(link, &image, sink);
  SEE(completed);
  if (completed == CUDA_SUCCESS && image != nullptr) {
    NEW(CUmodule, linked, cuModuleLoadData(&linked, image));
    SEE(run(function("caller", linked), result, 0));
    SEE(words(result));
  }
  SEE(cuLinkDestroy(link));
}

SECTION(libraries) {
  enter();
  const CUdeviceptr result = zeros("result");
  NEW(CUlibrary, library, cuLibraryLoadData(&library, kPtx, nullptr, nullptr, 0, nullptr, nullptr, 0));
  NEW(CUkernel, kernel, cuLibraryGetKernel(&kernel, library, "store"));
  NEW(CUmodule, module, cuLibraryGetModule(&module, library));
  NEW(CUfunction, store, cuKernelGetFunction(&store, kernel));
  SEE(cuModuleGetFunction(out, module, "store"));
  SEE(cuLibraryGetKernel(out, library, "store"));
  SEE(cuLibraryGetKernel(out, library, "missing"));
  SEE(cuLibraryGetKernelCount(out, library));
  SEE(cuLibraryEnumerateKernels(sink, 1, library));
  EACH(name, "table", "missing") SEE(cuLibraryGetGlobal(nullptr, out, library, name));
  SEE(cuLibraryGetUnifiedFunction(out, library, "helper"));
  SEE(cuKernelGetLibrary(out, kernel));
  SEE(cuKernelGetName(out, kernel));
  RANGE(index, 1, 2) SEE(cuKernelGetParamInfo(kernel, index, out, sink));
  RANGE(device, 0, 1) SEE(cuKernelGetAttribute(out, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, kernel, device));
  const auto dynamic_shared = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  SEE(cuKernelSetAttribute(dynamic_shared, 60000, kernel, 0));
  SEE(cuFuncGetAttribute(out, dynamic_shared, store));
  SEE(cuFuncSetAttribute(store, dynamic_shared, 70000));
  SEE(cuKernelGetAttribute(out, dynamic_shared, kernel, 0));
  SEE(cuKernelSetAttribute(dynamic_shared, 80000, kernel, 0));
  SEE(cuFuncGetAttribute(out, dynamic_shared, store));
  SEE(cuKernelSetCacheConfig(kernel, CU_FUNC_CACHE_PREFER_L1, 0));
  SEE(run(reinterpret_cast<CUfunction>(kernel), result, 5));
  SEE(words(result));
  SEE(cuOccupancyMaxActiveBlocksPerMultiprocessor(out, reinterpret_cast<CUfunction>(kernel), 256, 0));
  const char* caller = R"(.extern .func (.param .u32 r) callee();
    .visible .entry caller(.param .u64 at, .param .u32 number) { .reg .u64 a; .reg .u32 v; .param .u32 r;
      call (r), callee, (); ld.param.u32 v, [r]; ld.param.u64 a, [at]; st.global.u32 [a], v; ret; })";
  const char* callee = ".visible .func (.param .u32 r) callee() { st.param.u32 [r], 42; ret; }";
  const char* weak = ".weak .func (.param .u32 r) callee() { st.param.u32 [r], 43; ret; }";
  EACH(link, "whole") see_link({caller, callee}, result);
  EACH(link, "weak and strong") see_link({caller, weak, callee}, result);
  EACH(link, "unresolved") see_link({caller}, result);
  EACH(link, "twice defined") see_link({caller, callee, callee}, result);
  EACH(link, "bad") see_link({"frobnicate"}, result);
  EACH(link, "empty") see_link({}, result);
  NEW(CUlinkState, link, cuLinkCreate(0, nullptr, nullptr, &link));
  SEE(cuLinkAddFile(link, CU_JIT_INPUT_PTX, "no such file.ptx", 0, nullptr, nullptr));
  SEE(cuLibraryLoadFromFile(sink, "no such file.ptx", nullptr, nullptr, 0, nullptr, nullptr, 0));
  for (const std::string& image : {ptx_with(".entry k() { frobnicate; }"), std::string("garbage that is no image")}) {
    NEW(CUlibrary, bad, cuLibraryLoadData(&bad, image.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0));
    if (bad != nullptr) SEE(cuLibraryGetKernel(sink, bad, "k"));
  }
  const CUresult unloaded = cuModuleUnload(module);
  SEE(unloaded);
  if (unloaded != CUDA_SUCCESS) SEE(cuLibraryUnload(library));
  SEE(cuLibraryUnload(nullptr));
  SEE(cuLinkDestroy(nullptr));
}

SECTION(functions) {
  enter();
  EACH(kernel, "nothing", "bounded", "exact", "paired", "clustered", "tiled") {
    EACH(attribute, 0, 1, 3, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15) {
      SEE(cuFuncGetAttribute(out, as{attribute}, function(kernel)));
    }
  }
  RANGE(index, 0, 4) {
    SEE(cuFuncGetParamInfo(function("mixed"), index, out, sink));
    SEE(cuFuncGetParamInfo(function("mixed"), index, sink, out));
  }
  const auto set = [](const char* kernel, int attribute, int value) {
    const CUresult result = cuFuncSetAttribute(function(kernel), as{attribute}, value);
    int now = 0;
    cuFuncGetAttribute(&now, as{attribute}, function(kernel));
    return show(result) + ", now " + show(now);
  };
  EACH(size, -1, 0, 228448, 228449, 232448, 232449) {
    SEE(set("store", CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, size));
    SEE(set("tiled", CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, size));
  }
  EACH(percent, -2, 0, 33, 100, 101, -1) SEE(set("store", CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, percent));
  EACH(attribute, 0, 1, 10, 11, 12, 13, 14, 15, 99) SEE(set("append", attribute, 2));
  EACH(width, 2, 4) SEE(set("paired", CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH, width));
  RANGE(config, 3, 4) SEE(cuFuncSetCacheConfig(function("store"), as{config}));
  CUfunction nothing = function("nothing");
  EACH(threads, -1, 0, 1, 32, 65, 96, 200, 768, 1024, 1025) {
    SEE(cuOccupancyMaxActiveBlocksPerMultiprocessor(out, nothing, threads, 0));
    SEE(cuOccupancyMaxActiveBlocksPerMultiprocessor(out, function("bounded"), threads, 0));
  }
  EACH(shared, 1, 6272, 6273, 10000, 20000, 49152, 49153, 300000) {
    SEE(cuOccupancyMaxActiveBlocksPerMultiprocessor(out, nothing, 32, shared));
    SEE(cuOccupancyMaxActiveBlocksPerMultiprocessor(out, function("tiled"), 32, shared));
    SEE(cuOccupancyMaxPotentialBlockSize(sink, out, nothing, nullptr, shared, 0));
  }
  EACH(limit, -1, 1, 100, 500, 700, 2000) SEE(cuOccupancyMaxPotentialBlockSize(sink, out, nothing, nullptr, 0, limit));
  SEE(cuOccupancyMaxPotentialBlockSize(sink, out, function("bounded"), nullptr, 0, 0));
  const auto per_thread = [](int threads) { return size_t{100} * threads; };
  SEE(cuOccupancyMaxPotentialBlockSize(sink, out, nothing, per_thread, 0, 0));
  EACH(blocks, 0, 1, 2, 5, 16, 17) {
    SEE(cuOccupancyAvailableDynamicSMemPerBlock(out, nothing, blocks, 128));
    SEE(cuOccupancyAvailableDynamicSMemPerBlock(out, function("tiled"), blocks, 128));
  }
  RANGE(flags, 1, 2) SEE(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(out, nothing, 128, 0, flags));
  EACH(percent, 0, 10, 50, 100) {
    SEE(cuFuncSetAttribute(nothing, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, percent));
    SEE(cuOccupancyMaxActiveBlocksPerMultiprocessor(out, nothing, 32, 10000));
  }
  SEE(cuFuncGetAttribute(out, as{99}, nothing));
  SEE(cuFuncGetAttribute(out, CU_FUNC_ATTRIBUTE_NUM_REGS, nullptr));
  SEE(cuOccupancyMaxActiveBlocksPerMultiprocessor(out, nullptr, 32, 0));
  SEE(cuOccupancyMaxActiveBlocksPerMultiprocessor(nullptr, nothing, 32, 0));
}

CUresult launch(const char* kernel, dim3 grid, dim3 block, unsigned shared = 0) {
  return cuLaunchKernel(function(kernel), grid.x, grid.y, grid.z, block.x, block.y, block.z, shared, nullptr, nullptr,
                        nullptr);
}

SECTION(launches) {
  enter();
  SEE(launch("nothing", 0, 1));
  SEE(launch("nothing", 1, 0));
  SEE(launch("nothing", 0x80000000, 1));
  SEE(launch("nothing", {1, 65536}, 1));
  SEE(launch("nothing", {1, 1, 65536}, 1));
  SEE(launch("nothing", 1, {1, 1, 65}));
  SEE(launch("nothing", 1, {32, 33}));
  EACH(threads, 64, 128, 129, 1024, 1025) EACH(kernel, "nothing", "bounded", "exact") SEE(launch(kernel, 1, threads));
  SEE(launch("bounded", 1, {8, 16}));
  SEE(launch("exact", 1, {32, 2}));
  SEE(launch("exact", 1, 1));
  EACH(shared, 49152, 49153) SEE(launch("nothing", 1, 1, shared));
  SEE(cuFuncSetAttribute(function("nothing"), CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 100));
  EACH(shared, 100, 101) SEE(launch("nothing", 1, 1, shared));
  RANGE(blocks, 1, 4) EACH(kernel, "paired", "clustered") SEE(launch(kernel, blocks, 1));
  CUdeviceptr result = zeros("result");
  void* arguments[] = {&result};
  CUlaunchAttribute attribute{CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, {}, {}};
  CUlaunchConfig config{48, 1, 1, 1, 1, 1, 20, nullptr, &attribute, 1};
  CUfunction shape = function("shape");
  RANGE(non_portable, 0, 1) {
    SEE(cuFuncSetAttribute(shape, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, non_portable));
    VARY(config, numAttrs = 0, cuOccupancyMaxPotentialClusterSize(out, shape, &config));
    EACH(size, 0u, 1u, 3u, 5u, 8u, 12u, 16u, 24u) {
      attribute.value.clusterDim = {size, 1, 1};
      SEE(cuLaunchKernelEx(&config, shape, arguments, nullptr));
      SEE(words(result, 4));
      SEE(cuOccupancyMaxActiveClusters(sink, shape, &config));
    }
  }
  VARY(config, numAttrs = 0, cuOccupancyMaxActiveClusters(sink, shape, &config));
  EACH(size, 2u, 4u) {
    attribute.value.clusterDim = {size, 1, 1};
    SEE(cuLaunchKernelEx(&config, function("paired"), nullptr, nullptr));
  }
  EACH(id, 0, 1, 2, 3, 4, 5, 6, 8, 9, 10, 14, 99) EACH(value, 0, 1) {
    attribute = {as{id}, {}, {}};
    if (value == 1 && (id == 1 || id == 4 || id == 9)) continue;  // These are structures.
    attribute.value.cooperative = value;
    SEE(cuLaunchKernelEx(&config, shape, arguments, nullptr));
  }
  EACH(blocks, 2, 100000) SEE(cuLaunchCooperativeKernel(shape, blocks, 1, 1, 32, 1, 1, 0, nullptr, arguments));
  attribute = {CU_LAUNCH_ATTRIBUTE_COOPERATIVE, {}, {}};
  attribute.value.cooperative = 1;
  VARY(config, gridDimX = 100000, cuLaunchKernelEx(&config, shape, arguments, nullptr));
  CUdeviceptr buffer[1024] = {result, 3};
  size_t size = 12;
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, buffer, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
  SEE(cuMemsetD32(result, 0, 1));
  SEE(cuLaunchKernel(function("tally"), 2, 3, 1, 4, 1, 5, 0, nullptr, nullptr, extra));
  SEE(words(result));
  SEE(cuLaunchKernel(shape, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, extra));
  EACH(given, 0, 8, 26, 30, 32, 33, 8192) {
    size = given;
    SEE(cuLaunchKernel(function("mixed"), 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra));
  }
  SEE(cuCtxSynchronize());
  SEE(cuLaunchKernel(nullptr, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
  SEE(launch("mixed", 1, 1));
  SEE(cuLaunchKernelEx(nullptr, shape, arguments, nullptr));
}

}  // namespace
}  // namespace survey
