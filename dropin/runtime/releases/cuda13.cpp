// The calls whose parameters are new in CUDA 13.
#include "dropin/runtime/call.h"
#include "dropin/runtime/graph_nodes.h"
#include "dropin/runtime/properties.h"
#include "dropin/runtime/release.h"

using namespace ptxrun::runtime;

int ptxrun::runtime::runtime_version() { return CUDART_VERSION; }

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  return call<Needs::kDriver>([&] {
    require(properties != nullptr);
    *properties = properties_of(device);
  });
}

cudaError_t cudaGraphAddNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                             const cudaGraphEdgeData* edges, size_t after_count, cudaGraphNodeParams* parameters) {
  return add_node(node, graph, after, edges, after_count, parameters);
}

PTXRUN_FORWARD(cudaGraphGetEdges, cuGraphGetEdges);
PTXRUN_FORWARD(cudaGraphAddDependencies, cuGraphAddDependencies);
PTXRUN_FORWARD(cudaGraphRemoveDependencies, cuGraphRemoveDependencies);
PTXRUN_FORWARD(cudaGraphNodeGetDependencies, cuGraphNodeGetDependencies);
PTXRUN_FORWARD(cudaGraphNodeGetDependentNodes, cuGraphNodeGetDependentNodes);
PTXRUN_FORWARD(cudaStreamGetCaptureInfo, cuStreamGetCaptureInfo);
PTXRUN_FORWARD(cudaStreamUpdateCaptureDependencies, cuStreamUpdateCaptureDependencies);

PTXRUN_FORWARD(cudaMemAdvise, cuMemAdvise);
PTXRUN_FORWARD(cudaMemPrefetchAsync, cuMemPrefetchAsync);
PTXRUN_FORWARD(cudaMemcpyBatchAsync, cuMemcpyBatchAsync);
PTXRUN_FORWARD(cudaMemcpy3DBatchAsync, cuMemcpy3DBatchAsync);

#include "generated/runtime_twins.inc"
