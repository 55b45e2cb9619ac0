// What CUDA 12's runtime has, takes or answers otherwise than 13's.
#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "../fixtures.h"
#include "../kernels.h"
#include "declarations.h"

namespace survey {
namespace {

/// Room for a structure, which shows how much of it a call writes.
struct alignas(8) Room {
  static constexpr unsigned char kUntouched = 0xA5;
  std::array<unsigned char, 2048> bytes;

  Room() { bytes.fill(kUntouched); }
  template <class T>
  T* as() {
    return reinterpret_cast<T*>(bytes.data());
  }
  int at(size_t offset) { return as<int>()[offset / sizeof(int)]; }
  ptrdiff_t written() const {
    return bytes.rend() - std::find_if(bytes.rbegin(), bytes.rend(), [](auto byte) { return byte != kUntouched; });
  }
};

/// The start of a structure, followed by bytes that a call must not read.
Room shortened(const void* structure, size_t size) {
  Room room;
  std::memcpy(room.bytes.data(), structure, size);
  return room;
}

// The offsets are those of CUDA 12's header, on each side of every member that 13 lacks and of every gap.
void see_properties(Room& properties) {
  SEE(properties.written());
#define SEE_MEMBER(offset, attribute)                               \
  if (int value = -1; true) {                                       \
    cudaDeviceGetAttribute(&value, as{attribute}, 0);               \
    see(#attribute " at " #offset, properties.at(offset) == value); \
  }
  SEE_MEMBER(308, cudaDevAttrWarpSize)
  SEE_MEMBER(344, cudaDevAttrMaxGridDimZ)
  SEE_MEMBER(348, cudaDevAttrClockRate)
  SEE_MEMBER(352, cudaDevAttrTotalConstantMemory)
  SEE_MEMBER(360, cudaDevAttrComputeCapabilityMajor)
  SEE_MEMBER(376, cudaDevAttrTexturePitchAlignment)
  SEE_MEMBER(384, cudaDevAttrGpuOverlap)
  SEE_MEMBER(388, cudaDevAttrMultiProcessorCount)
  SEE_MEMBER(392, cudaDevAttrKernelExecTimeout)
  SEE_MEMBER(400, cudaDevAttrCanMapHostMemory)
  SEE_MEMBER(404, cudaDevAttrComputeMode)
  SEE_MEMBER(408, cudaDevAttrMaxTexture1DWidth)
  SEE_MEMBER(412, cudaDevAttrMaxTexture1DMipmappedWidth)
  SEE_MEMBER(416, cudaDevAttrMaxTexture1DLinearWidth)
  SEE_MEMBER(420, cudaDevAttrMaxTexture2DWidth)
  SEE_MEMBER(564, cudaDevAttrMaxSurfaceCubemapLayeredLayers)
  SEE_MEMBER(568, cudaDevAttrSurfaceAlignment)
  SEE_MEMBER(604, cudaDevAttrUnifiedAddressing)
  SEE_MEMBER(608, cudaDevAttrMemoryClockRate)
  SEE_MEMBER(612, cudaDevAttrGlobalMemoryBusWidth)
  SEE_MEMBER(636, cudaDevAttrLocalL1CacheSupported)
  SEE_MEMBER(640, cudaDevAttrMaxSharedMemoryPerMultiprocessor)
  SEE_MEMBER(652, cudaDevAttrManagedMemory)
  SEE_MEMBER(668, cudaDevAttrSingleToDoublePrecisionPerfRatio)
  SEE_MEMBER(676, cudaDevAttrConcurrentManagedAccess)
  SEE_MEMBER(688, cudaDevAttrCooperativeLaunch)
  SEE_MEMBER(692, CU_DEVICE_ATTRIBUTE_COOPERATIVE_MULTI_DEVICE_LAUNCH)
  SEE_MEMBER(696, cudaDevAttrMaxSharedMemoryPerBlockOptin)
  SEE_MEMBER(720, cudaDevAttrReservedSharedMemoryPerBlock)
  SEE_MEMBER(728, cudaDevAttrHostRegisterSupported)
  SEE_MEMBER(772, cudaDevAttrClusterLaunch)
}

SECTION(cuda12_device) {
  Room first, second;
  SEE(cudaGetDeviceProperties(first.as<cudaDeviceProp>(), 0));
  EACH(version, 1) see_properties(first);
  SEE(cudaGetDeviceProperties_v2(&second, 0));
  EACH(version, 2) see_properties(second);
  SEE(cudaGetDeviceProperties_v2(sink, 1));
  SEE(cudaGetDeviceProperties_v2(nullptr, 0));
  SEE(cudaThreadSetLimit(cudaLimitStackSize, 2048));
  SEE(cudaThreadGetLimit(out, cudaLimitStackSize));
  SEE(cudaThreadSetCacheConfig(cudaFuncCachePreferL1));
  SEE(cudaThreadGetCacheConfig(out));
  SEE(cudaThreadSynchronize());
  SEE(cudaThreadExit());
  SEE(cuDevicePrimaryCtxGetState(0, sink, out));
  SEE(cudaThreadGetLimit(out, cudaLimitStackSize));
  double number = 0.1;
  SEE(cudaSetDoubleForDevice(&number));
  SEE(number == 0.1);
  SEE(cudaSetDoubleForHost(&number));
  SEE(number == 0.1);
  // The first has a new version in CUDA 13, and the second is new there.
  EACH(symbol, "cuGraphGetEdges", "cuMemcpyBatchAsync", "cuMemGetMemPool") {
    void* found = nullptr;
    void* known = nullptr;
    SEE(cudaGetDriverEntryPoint(symbol, &found, cudaEnableDefault, out));
    cuGetProcAddress(symbol, &known, 12090, 0, nullptr);
    SEE(found == known);
    EACH(version, 12090, 13000) SEE(cudaGetDriverEntryPointByVersion(symbol, &found, version, cudaEnableDefault, out));
  }
  CUevent start = new_event("start"), stop = new_event("stop");
  SEE(cudaEventElapsedTime_v2(sink, start, stop));
  SEE(cudaEventRecord(start), cudaEventRecord(stop), cudaEventSynchronize(stop));
  SEE(cudaEventElapsedTime_v2(sink, start, stop));
}

SECTION(cuda12_structures) {
  enter();
  const CUdeviceptr memory = zeros("memory", 4096);
  Room attributes;
  SEE(cudaPointerGetAttributes(attributes.as<cudaPointerAttributes>(), pointer(memory)));
  SEE(attributes.written());
  SEE(attributes.as<cudaPointerAttributes>()->devicePointer);

  const cudaChannelFormatDesc format = cudaCreateChannelDesc(32, 0, 0, 0, cudaChannelFormatKindFloat);
  NEW(cudaArray_t, array, cudaMallocArray(&array, &format, 8, 4, cudaArraySurfaceLoadStore));
  cudaResourceDesc whole{};
  whole.res.array.array = array;
  Room resource = shortened(&whole, 64);
  const cudaResourceViewDesc whole_view{cudaResViewFormatFloat1, 8, 4, 0, 0, 0, 0, 0, {}};
  Room view = shortened(&whole_view, 48);
  const cudaTextureDesc sampler{};
  cudaTextureObject_t texture = 0;
  cudaSurfaceObject_t surface = 0;
  SEE(cudaCreateTextureObject(&texture, resource.as<cudaResourceDesc>(), &sampler, view.as<cudaResourceViewDesc>()));
  SEE(cudaCreateSurfaceObject(&surface, resource.as<cudaResourceDesc>()));
  Room of_texture, of_surface, of_view;
  SEE(cudaGetTextureObjectResourceDesc(of_texture.as<cudaResourceDesc>(), texture));
  SEE(cudaGetSurfaceObjectResourceDesc(of_surface.as<cudaResourceDesc>(), surface));
  SEE(cudaGetTextureObjectResourceViewDesc(of_view.as<cudaResourceViewDesc>(), texture));
  SEE(of_texture.written() <= 64 && of_surface.written() <= 64 && of_view.written() <= 48);
  SEE(of_texture.as<cudaResourceDesc>()->res.array.array);
  SEE(of_surface.as<cudaResourceDesc>()->res.array.array);
  SEE(of_view.as<cudaResourceViewDesc>()->height);

  whole.resType = cudaResourceTypePitch2D;
  whole.res.pitch2D = {pointer(memory), format, 8, 4, 512};
  resource = shortened(&whole, 64);
  SEE(cudaCreateTextureObject(&texture, resource.as<cudaResourceDesc>(), &sampler, nullptr));
  SEE(cudaGetTextureObjectResourceDesc(of_texture.as<cudaResourceDesc>(), texture));
  SEE(of_texture.written());
  SEE(of_texture.as<cudaResourceDesc>()->res.pitch2D.pitchInBytes);
}

SECTION(cuda12_launches) {
  enter();
  NEW(cudaGraph_t, graph, cudaGraphCreate(&graph, 0));
  NEW(cudaKernel_t, handle, cudaGetKernel(&handle, compiled.combine));
  NEW(cudaFunction_t, by_symbol, cudaGetFuncBySymbol(&by_symbol, compiled.combine));
  NAME(compiled.combine), NAME(compiled.bounded), NAME(compiled.paired);
  const auto launch = [&](dim3 grid, dim3 block, size_t shared) {
    using Entry = const void*;
    EACH(kernel, compiled.combine, compiled.bounded, compiled.paired, Entry(handle), Entry(by_symbol))
    SEE(cudaLaunchKernel(kernel, grid, block, nullptr, shared, nullptr));
    const cudaLaunchConfig_t config{grid, block, shared, nullptr, nullptr, 0};
    SEE(cudaLaunchKernelExC(&config, compiled.bounded, nullptr));
    SEE(cudaLaunchCooperativeKernel(compiled.bounded, grid, block, nullptr, shared, nullptr));
    const cudaKernelNodeParams node{
        const_cast<void*>(compiled.bounded), grid, block, unsigned(shared), nullptr, nullptr};
    SEE(cudaGraphAddKernelNode(sink, graph, nullptr, 0, &node));
  };
  EACH(grid_x, 0u, 1u << 31) launch(grid_x, 1, 0);
  EACH(grid_z, 0u, 65536u) launch({2, 1, grid_z}, 1, 0);
  EACH(block_x, 0u, 129u, 1025u) launch(2, block_x, 0);
  EACH(block_y, 33u) launch(2, {32, block_y}, 0);
  EACH(block_z, 65u) launch(2, {1, 1, block_z}, 0);
  EACH(shared, 50000u, 1000000u) launch(2, 1, shared);
  EACH(both, 50000u) launch(2, 1025, both);
  SEE(cudaLaunchKernel(compiled.append, 1, 1, nullptr, 0, nullptr));
  SEE(cudaLaunchKernel(compiled.append, 1, 1025, nullptr, 0, nullptr));
  SEE(cudaDeviceSynchronize());
}

Node add_kernel(cudaGraph_t graph, const char* name, const Node* after) {
  cudaGraphNodeParams parameters{};
  parameters.type = cudaGraphNodeTypeKernel;
  parameters.kernel = {const_cast<void*>(compiled.bounded), {1, 1, 1}, {1, 1, 1}, 0, nullptr, nullptr};
  Node node = nullptr;
  SEE(cudaGraphAddNode(&node, graph, after, after != nullptr ? 1 : 0, &parameters));
  give_name(name, address(node));
  return node;
}

SECTION(cuda12_graphs) {
  enter();
  NEW(cudaGraph_t, graph, cudaGraphCreate(&graph, 0));
  Node a = add_kernel(graph, "a", nullptr), b = add_kernel(graph, "b", &a), c = add_kernel(graph, "c", nullptr);
  SEE(cudaGraphAddDependencies(graph, &b, &c, 1));
  SEE(outline(graph));
  SEE(cudaGraphGetEdges(graph, nullptr, nullptr, out));
  SEE(cudaGraphNodeGetDependencies(b, out, ref(size_t{1})));
  SEE(cudaGraphNodeGetDependentNodes(b, out, ref(size_t{1})));
  SEE(cudaGraphRemoveDependencies(graph, &a, &b, 1));
  SEE(cudaGraphGetEdges(graph, sink, out, ref(size_t{1})));
  SEE(cudaGraphRemoveDependencies(graph, &b, &c, 1));

  const cudaGraphEdgeData early{cudaGraphKernelNodePortProgrammatic, 0, cudaGraphDependencyTypeProgrammatic, {}};
  const auto edge = [] { return reinterpret_cast<cudaGraphEdgeData*>(out_as<unsigned char[3]>()); };
  SEE(cudaGraphAddDependencies_v2(graph, &a, &c, &early, 1));
  SEE(cudaGraphGetEdges_v2(graph, sink, sink, edge(), ref(size_t{1})));
  SEE(cudaGraphNodeGetDependencies_v2(c, sink, edge(), ref(size_t{1})));
  SEE(cudaGraphNodeGetDependentNodes_v2(a, sink, edge(), ref(size_t{1})));
  SEE(cudaGraphGetEdges(graph, sink, sink, ref(size_t{1})));
  SEE(cudaGraphNodeGetDependencies(c, sink, ref(size_t{1})));
  SEE(cudaGraphRemoveDependencies_v2(graph, &a, &c, &early, 1));
  cudaGraphNodeParams empty{};
  empty.type = cudaGraphNodeTypeEmpty;
  SEE(cudaGraphAddNode_v2(sink, graph, &b, nullptr, 1, &empty));
  SEE(outline(graph));

  // The two releases' headers name these parameters in opposite orders.
  cudaLaunchAttributeValue priority{};
  priority.priority = -1;
  SEE(cudaGraphKernelNodeSetAttribute(a, cudaLaunchAttributePriority, &priority));
  SEE(cudaGraphKernelNodeCopyAttributes(b, a));
  EACH(node, a, b) {
    SEE(cudaGraphKernelNodeGetAttribute(node, cudaLaunchAttributePriority, &priority));
    SEE(priority.priority);
  }
}

SECTION(cuda12_capture) {
  enter();
  cudaStream_t stream = cudaStreamPerThread;
  SEE(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
  SEE(cudaLaunchKernel(compiled.bounded, 1, 1, nullptr, 0, stream));
  SEE(cudaLaunchKernel(compiled.bounded, 1, 1025, nullptr, 0, stream));
  SEE(cudaStreamGetCaptureInfo_v1(stream, out, sink));
  SEE(cudaStreamEndCapture(stream, sink));
  SEE(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
  SEE(cudaLaunchKernel(compiled.bounded, 1, 1, nullptr, 0, stream));
  SEE(cudaStreamGetCaptureInfo_ptsz(nullptr, out, sink));
  cudaGraph_t graph = nullptr;
  const Node* last = nullptr;
  SEE(cudaStreamGetCaptureInfo_v2(stream, sink, sink, &graph, &last, out));
  Node first = *last, second = add_kernel(graph, "second", nullptr), third = add_kernel(graph, "third", nullptr);
  SEE(cudaStreamUpdateCaptureDependencies(stream, &second, size_t{1}, cudaStreamAddCaptureDependencies));
  SEE(cudaStreamGetCaptureInfo_v2_ptsz(nullptr, sink, sink, sink, sink, out));
  SEE(cudaStreamUpdateCaptureDependencies_v2(stream, &third, nullptr, 1, cudaStreamAddCaptureDependencies));
  SEE(cudaStreamGetCaptureInfo_v3(stream, sink, sink, sink, sink, sink, out));
  SEE(cudaStreamUpdateCaptureDependencies_ptsz(nullptr, &first, 1, cudaStreamSetCaptureDependencies));
  SEE(cudaStreamUpdateCaptureDependencies_v2_ptsz(nullptr, &third, nullptr, 1, cudaStreamAddCaptureDependencies));
  SEE(cudaStreamGetCaptureInfo_v3_ptsz(nullptr, sink, sink, sink, sink, sink, out));
  SEE(cudaLaunchKernel(compiled.bounded, 1, 1, nullptr, 0, stream));
  SEE(cudaStreamEndCapture(stream, &graph));
  SEE(outline(graph));
}

SECTION(cuda12_batches) {
  enter();
  CUstream stream = new_stream("stream");
  const CUdeviceptr memory = zeros("memory");
  unsigned* source = pinned_zeros("source");
  source[0] = 7, source[1] = 8;
  size_t culprit = 0;
  // Shows the index that the call gives too, which is 99 if it gives none.
  const auto with_culprit = [&](auto result) { return show(result) + " at " + show(std::exchange(culprit, 99)); };
  culprit = 99;

  struct {
    void *to[2], *from[2];
    size_t sizes[2], firsts[2];
    cudaMemcpyAttributes how[2];
  } rows = {{pointer(memory + 4), pointer(memory)}, {source, source + 1}, {4, 4}, {0, 1}, {}};
  rows.how[0].srcAccessOrder = rows.how[1].srcAccessOrder = cudaMemcpySrcAccessOrderStream;
  const auto copy_rows = [&](cudaStream_t in, size_t* index) {
    return with_culprit(cudaMemcpyBatchAsync(rows.to, rows.from, rows.sizes, 2, rows.how, rows.firsts, 2, index, in));
  };
  SEE(copy_rows(stream, &culprit));
  SEE(words(memory, 2));
  SEE(copy_rows(stream, nullptr));
  SEE(copy_rows(nullptr, &culprit));
  VARY(rows, to[1] = nullptr, copy_rows(stream, &culprit));
  VARY(rows, sizes[0] = 0, copy_rows(stream, &culprit));
  VARY(rows, sizes[1] = 0, copy_rows(stream, &culprit));
  VARY(rows, firsts[1] = 0, copy_rows(stream, &culprit));
  VARY(rows, how[1].srcAccessOrder = cudaMemcpySrcAccessOrderInvalid, copy_rows(stream, &culprit));
  SEE(cudaMemcpyBatchAsync_ptsz(rows.to, rows.from, rows.sizes, 2, rows.how, rows.firsts, 2, sink, nullptr));
  SEE(cuMemcpyBatchAsync_v1(rows.to, rows.from, rows.sizes, 2, rows.how, rows.firsts, 2, sink, stream));

  struct {
    cudaMemcpy3DBatchOp of[2];
  } boxes = {};
  for (size_t i = 0; i < 2; ++i) {
    boxes.of[i].src.type = boxes.of[i].dst.type = cudaMemcpyOperandTypePointer;
    boxes.of[i].src.op.ptr.ptr = source + i;
    boxes.of[i].dst.op.ptr.ptr = pointer(memory + 8 + 4 * i);
    boxes.of[i].extent = {4, 1, 1};
    boxes.of[i].srcAccessOrder = cudaMemcpySrcAccessOrderStream;
  }
  const auto copy_boxes = [&](unsigned flags) {
    return with_culprit(cudaMemcpy3DBatchAsync(2, boxes.of, &culprit, flags, stream));
  };
  EACH(flags, 0, 1) SEE(copy_boxes(flags));
  SEE(words(memory, 4));
  VARY(boxes, of[1].dst.op.ptr.ptr = nullptr, copy_boxes(0));
  VARY(boxes, of[1].extent.depth = 0, copy_boxes(0));
  VARY(boxes, of[1].srcAccessOrder = cudaMemcpySrcAccessOrderInvalid, copy_boxes(0));
  SEE(cudaMemcpy3DBatchAsync_ptsz(2, boxes.of, sink, 0, nullptr));
  SEE(cuMemcpy3DBatchAsync_v1(2, boxes.of, sink, 0, stream));
  SEE(cudaDeviceSynchronize());
}

}  // namespace
}  // namespace survey
