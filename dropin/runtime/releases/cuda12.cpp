// The calls of CUDA 12.0 to 12.9 that CUDA 13 changed, renamed or removed. The build has only 13's headers.

// This makes cuda.h declare each version of a call under the name of its symbol.
#define __CUDA_API_VERSION_INTERNAL      // NOLINT(bugprone-reserved-identifier)
#define __CUDA_API_VERSION_INTERNAL_ODR  // NOLINT(bugprone-reserved-identifier)
#include <cuda.h>
#undef __CUDA_API_VERSION_INTERNAL

#include <span>

#include "dropin/runtime/call.h"
#include "dropin/runtime/graph_nodes.h"
#include "dropin/runtime/properties.h"
#include "dropin/runtime/release.h"
#include "support/bytes.h"

// NOLINTBEGIN(bugprone-macro-parentheses)
/// Starts the definition of a call. It hides 13's declaration of the name, and takes its symbol.
#define PTXRUN_DEFINE(name, ...)            \
  cudaError_t name(__VA_ARGS__) asm(#name); \
  cudaError_t name(__VA_ARGS__)

/// Like PTXRUN_FORWARD, for a call whose parameters have these types.
#define PTXRUN_FORWARD_AS(name, function, ...)                                                                      \
  extern "C" auto resolve_##name() -> cudaError_t (*)(__VA_ARGS__) { return forwarder<Needs::kContext, function>; } \
  [[gnu::ifunc("resolve_" #name)]] cudaError_t name(__VA_ARGS__) asm(#name)
// NOLINTEND(bugprone-macro-parentheses)

int ptxrun::runtime::runtime_version() { return 12090; }

namespace ptxrun::runtime::cuda12 {
namespace {

/// Writes members one after another, as a compiler lays out a structure.
class StructureWriter {
 public:
  explicit StructureWriter(void* structure) : start_(static_cast<char*>(structure)) {}

  /// Copies adjacent members of another structure. None may need more alignment than the first, except at the start.
  template <class First, class Last>
  void copy(const First& first, const Last& last) {
    const std::span members(reinterpret_cast<const char*>(&first), reinterpret_cast<const char*>(&last + 1));
    size_ = align_up(size_, alignof(First));
    std::memcpy(start_ + size_, members.data(), members.size());
    size_ += members.size();
  }

  void add(int member) { copy(member, member); }

 private:
  char* start_;
  size_t size_ = 0;
};

/// CUDA 12's cudaDeviceProp is 13's with eight more members in between. The first version of the call ends where CUDA
/// 11's structure did.
cudaError_t write_properties(void* properties, int device, bool is_first_version) {
  return call<Needs::kDriver>([&] {
    require(properties != nullptr);
    const cudaDeviceProp of = properties_of(device);
    StructureWriter writer(properties);
    const auto add = [&](CUdevice_attribute attribute) { writer.add(ask(cuDeviceGetAttribute, attribute, device)); };
    writer.copy(of.name, of.maxGridSize);
    add(CU_DEVICE_ATTRIBUTE_CLOCK_RATE);
    writer.copy(of.totalConstMem, of.texturePitchAlignment);
    add(CU_DEVICE_ATTRIBUTE_GPU_OVERLAP);
    writer.add(of.multiProcessorCount);
    add(CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT);
    writer.copy(of.integrated, of.canMapHostMemory);
    add(CU_DEVICE_ATTRIBUTE_COMPUTE_MODE);
    writer.copy(of.maxTexture1D, of.maxTexture1DMipmap);
    add(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH);
    writer.copy(of.maxTexture2D, of.maxSurfaceCubemapLayered);
    writer.copy(of.surfaceAlignment, of.unifiedAddressing);
    add(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE);
    writer.copy(of.memoryBusWidth, of.localL1CacheSupported);
    writer.copy(of.sharedMemPerMultiprocessor, of.hostNativeAtomicSupported);
    add(CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO);
    writer.copy(of.pageableMemoryAccess, of.cooperativeLaunch);
    add(CU_DEVICE_ATTRIBUTE_COOPERATIVE_MULTI_DEVICE_LAUNCH);
    writer.copy(of.sharedMemPerBlockOptin, of.reservedSharedMemPerBlock);
    if (!is_first_version) writer.copy(of.hostRegisterSupported, of.unifiedFunctionPointers);
  });
}

}  // namespace

using Node = cudaGraphNode_t;
using Edge = cudaGraphEdgeData;
using Status = cudaStreamCaptureStatus;
using CaptureId = unsigned long long;

PTXRUN_DEFINE(cudaGetDeviceProperties, void* properties, int device) {
  return write_properties(properties, device, true);
}

PTXRUN_DEFINE(cudaGetDeviceProperties_v2, void* properties, int device) {
  return write_properties(properties, device, false);
}

PTXRUN_DEFINE(cudaThreadExit, void) { return cudaDeviceReset(); }
PTXRUN_DEFINE(cudaThreadSynchronize, void) { return cudaDeviceSynchronize(); }
PTXRUN_FORWARD_AS(cudaThreadGetLimit, cuCtxGetLimit, size_t*, cudaLimit);
PTXRUN_FORWARD_AS(cudaThreadSetLimit, cuCtxSetLimit, cudaLimit, size_t);
PTXRUN_FORWARD_AS(cudaThreadGetCacheConfig, cuCtxGetCacheConfig, cudaFuncCache*);
PTXRUN_FORWARD_AS(cudaThreadSetCacheConfig, cuCtxSetCacheConfig, cudaFuncCache);

// These converted numbers for GPUs that had no doubles.
PTXRUN_DEFINE(cudaSetDoubleForDevice, double* /*number*/) { return cudaSuccess; }
PTXRUN_DEFINE(cudaSetDoubleForHost, double* /*number*/) { return cudaSuccess; }

PTXRUN_FORWARD_AS(cudaEventElapsedTime_v2, cuEventElapsedTime_v2, float*, cudaEvent_t, cudaEvent_t);

PTXRUN_FORWARD_AS(cudaMemAdvise, cuMemAdvise, const void*, size_t, cudaMemoryAdvise, int);
PTXRUN_FORWARD_AS(cudaMemAdvise_v2, cuMemAdvise_v2, const void*, size_t, cudaMemoryAdvise, cudaMemLocation);
PTXRUN_FORWARD_AS(cudaMemPrefetchAsync, cuMemPrefetchAsync, const void*, size_t, int, cudaStream_t);
PTXRUN_FORWARD_AS(cudaMemPrefetchAsync_v2, cuMemPrefetchAsync_v2, const void*, size_t, cudaMemLocation, unsigned,
                  cudaStream_t);
PTXRUN_FORWARD_AS(cudaMemcpyBatchAsync, cuMemcpyBatchAsync, void**, void**, size_t*, size_t, cudaMemcpyAttributes*,
                  size_t*, size_t, size_t*, cudaStream_t);
PTXRUN_FORWARD_AS(cudaMemcpy3DBatchAsync, cuMemcpy3DBatchAsync, size_t, cudaMemcpy3DBatchOp*, size_t*,
                  unsigned long long, cudaStream_t);

PTXRUN_DEFINE(cudaGraphAddNode, Node* node, cudaGraph_t graph, const Node* after, size_t after_count,
              cudaGraphNodeParams* parameters) {
  return add_node(node, graph, after, nullptr, after_count, parameters);
}

PTXRUN_DEFINE(cudaGraphAddNode_v2, Node* node, cudaGraph_t graph, const Node* after, const Edge* edges,
              size_t after_count, cudaGraphNodeParams* parameters) {
  return add_node(node, graph, after, edges, after_count, parameters);
}

PTXRUN_FORWARD_AS(cudaGraphGetEdges, cuGraphGetEdges, cudaGraph_t, Node*, Node*, size_t*);
PTXRUN_FORWARD_AS(cudaGraphGetEdges_v2, cuGraphGetEdges_v2, cudaGraph_t, Node*, Node*, Edge*, size_t*);
PTXRUN_FORWARD_AS(cudaGraphAddDependencies, cuGraphAddDependencies, cudaGraph_t, const Node*, const Node*, size_t);
PTXRUN_FORWARD_AS(cudaGraphAddDependencies_v2, cuGraphAddDependencies_v2, cudaGraph_t, const Node*, const Node*,
                  const Edge*, size_t);
PTXRUN_FORWARD_AS(cudaGraphRemoveDependencies, cuGraphRemoveDependencies, cudaGraph_t, const Node*, const Node*,
                  size_t);
PTXRUN_FORWARD_AS(cudaGraphRemoveDependencies_v2, cuGraphRemoveDependencies_v2, cudaGraph_t, const Node*, const Node*,
                  const Edge*, size_t);
PTXRUN_FORWARD_AS(cudaGraphNodeGetDependencies, cuGraphNodeGetDependencies, Node, Node*, size_t*);
PTXRUN_FORWARD_AS(cudaGraphNodeGetDependencies_v2, cuGraphNodeGetDependencies_v2, Node, Node*, Edge*, size_t*);
PTXRUN_FORWARD_AS(cudaGraphNodeGetDependentNodes, cuGraphNodeGetDependentNodes, Node, Node*, size_t*);
PTXRUN_FORWARD_AS(cudaGraphNodeGetDependentNodes_v2, cuGraphNodeGetDependentNodes_v2, Node, Node*, Edge*, size_t*);

PTXRUN_FORWARD_AS(cudaStreamGetCaptureInfo, cuStreamGetCaptureInfo, cudaStream_t, Status*, CaptureId*);
PTXRUN_FORWARD_AS(cudaStreamGetCaptureInfo_v2, cuStreamGetCaptureInfo_v2, cudaStream_t, Status*, CaptureId*,
                  cudaGraph_t*, const Node**, size_t*);
PTXRUN_FORWARD_AS(cudaStreamGetCaptureInfo_v3, cuStreamGetCaptureInfo_v3, cudaStream_t, Status*, CaptureId*,
                  cudaGraph_t*, const Node**, const Edge**, size_t*);
PTXRUN_FORWARD_AS(cudaStreamUpdateCaptureDependencies, cuStreamUpdateCaptureDependencies, cudaStream_t, Node*, size_t,
                  unsigned);
PTXRUN_FORWARD_AS(cudaStreamUpdateCaptureDependencies_v2, cuStreamUpdateCaptureDependencies_v2, cudaStream_t, Node*,
                  const Edge*, size_t, unsigned);

#define PTXRUN_UNIMPLEMENTED(name) \
  extern "C" cudaError_t name() { return unimplemented(#name); }
PTXRUN_UNIMPLEMENTED(cudaLaunchCooperativeKernelMultiDevice)
PTXRUN_UNIMPLEMENTED(cudaSignalExternalSemaphoresAsync_v2)
PTXRUN_UNIMPLEMENTED(cudaWaitExternalSemaphoresAsync_v2)

// In this namespace, a twin has the parameters of the call above.
#include "generated/runtime_twins.inc"
PTXRUN_PER_THREAD_TWIN(cudaMemPrefetchAsync_v2_ptsz, cudaMemPrefetchAsync_v2)
PTXRUN_PER_THREAD_TWIN(cudaStreamGetCaptureInfo_v2_ptsz, cudaStreamGetCaptureInfo_v2)
PTXRUN_PER_THREAD_TWIN(cudaStreamGetCaptureInfo_v3_ptsz, cudaStreamGetCaptureInfo_v3)
PTXRUN_PER_THREAD_TWIN(cudaStreamUpdateCaptureDependencies_v2_ptsz, cudaStreamUpdateCaptureDependencies_v2)
PTXRUN_PER_THREAD_TWIN(cudaSignalExternalSemaphoresAsync_v2_ptsz, cudaSignalExternalSemaphoresAsync_v2)
PTXRUN_PER_THREAD_TWIN(cudaWaitExternalSemaphoresAsync_v2_ptsz, cudaWaitExternalSemaphoresAsync_v2)

}  // namespace ptxrun::runtime::cuda12
