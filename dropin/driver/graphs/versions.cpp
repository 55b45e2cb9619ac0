// The versions of the calls for graphs that programs built with earlier releases import.

// This makes cuda.h declare each version under the name of its symbol.
#define __CUDA_API_VERSION_INTERNAL      // NOLINT(bugprone-reserved-identifier)
#define __CUDA_API_VERSION_INTERNAL_ODR  // NOLINT(bugprone-reserved-identifier)
#include <cstring>

#include "dropin/driver/api.h"

using namespace ptxrun::dropin;

namespace {

/// The first version of a kernel's parameters is the start of the second.
class Widened {
 public:
  explicit Widened(const CUDA_KERNEL_NODE_PARAMS_v1* first) : is_given_(first != nullptr) {
    if (is_given_) std::memcpy(&second_, first, sizeof *first);
  }
  CUDA_KERNEL_NODE_PARAMS_v2* get() { return is_given_ ? &second_ : nullptr; }

 private:
  CUDA_KERNEL_NODE_PARAMS_v2 second_{};
  bool is_given_;
};

}  // namespace

CUresult cuGraphAddKernelNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count,
                              const CUDA_KERNEL_NODE_PARAMS_v1* kernel) {
  return cuGraphAddKernelNode_v2(node, graph, after, count, Widened(kernel).get());
}

CUresult cuGraphKernelNodeSetParams(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS_v1* kernel) {
  return cuGraphKernelNodeSetParams_v2(node, Widened(kernel).get());
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                        const CUDA_KERNEL_NODE_PARAMS_v1* kernel) {
  return cuGraphExecKernelNodeSetParams_v2(executable, node, Widened(kernel).get());
}

CUresult cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS_v1* kernel) {
  Widened widened(kernel);
  const CUresult result = cuGraphKernelNodeGetParams_v2(node, widened.get());
  if (result == CUDA_SUCCESS) std::memcpy(kernel, widened.get(), sizeof *kernel);
  return result;
}

CUresult cuGraphAddNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count,
                        CUgraphNodeParams* parameters) {
  return cuGraphAddNode_v2(node, graph, after, nullptr, count, parameters);
}

CUresult cuGraphAddDependencies(CUgraph graph, const CUgraphNode* from, const CUgraphNode* to, size_t count) {
  return cuGraphAddDependencies_v2(graph, from, to, nullptr, count);
}

CUresult cuGraphRemoveDependencies(CUgraph graph, const CUgraphNode* from, const CUgraphNode* to, size_t count) {
  return cuGraphRemoveDependencies_v2(graph, from, to, nullptr, count);
}

CUresult cuGraphGetEdges(CUgraph graph, CUgraphNode* from, CUgraphNode* to, size_t* count) {
  return cuGraphGetEdges_v2(graph, from, to, nullptr, count);
}

CUresult cuGraphNodeGetDependencies(CUgraphNode node, CUgraphNode* from, size_t* count) {
  return cuGraphNodeGetDependencies_v2(node, from, nullptr, count);
}

CUresult cuGraphNodeGetDependentNodes(CUgraphNode node, CUgraphNode* to, size_t* count) {
  return cuGraphNodeGetDependentNodes_v2(node, to, nullptr, count);
}

CUresult cuGraphInstantiate_v2(CUgraphExec* executable, CUgraph graph, CUgraphNode* culprit, char* log, size_t size) {
  CUDA_GRAPH_INSTANTIATE_PARAMS how{};
  const CUresult result = cuGraphInstantiateWithParams(executable, graph, &how);
  offer(culprit, how.hErrNode_out);
  // The reason has gone to standard error.
  if (size > 0) offer(log, '\0');
  return result;
}

CUresult cuGraphInstantiate(CUgraphExec* executable, CUgraph graph, CUgraphNode* culprit, char* log, size_t size) {
  return cuGraphInstantiate_v2(executable, graph, culprit, log, size);
}

CUresult cuGraphExecUpdate(CUgraphExec executable, CUgraph graph, CUgraphNode* culprit,
                           CUgraphExecUpdateResult* outcome) {
  CUgraphExecUpdateResultInfo report{CU_GRAPH_EXEC_UPDATE_ERROR, nullptr, nullptr};
  const CUresult result = cuGraphExecUpdate_v2(executable, graph, &report);
  offer(culprit, report.errorNode);
  offer(outcome, report.result);
  return result;
}

CUresult cuStreamBeginCapture(CUstream stream) {
  return cuStreamBeginCapture_v2(stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
}

CUresult cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id) {
  return cuStreamGetCaptureInfo_v3(stream, status, id, nullptr, nullptr, nullptr, nullptr);
}

CUresult cuStreamGetCaptureInfo_v2(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id, CUgraph* graph,
                                   const CUgraphNode** nodes, size_t* count) {
  return cuStreamGetCaptureInfo_v3(stream, status, id, graph, nodes, nullptr, count);
}

CUresult cuStreamUpdateCaptureDependencies(CUstream stream, CUgraphNode* nodes, size_t count, unsigned flags) {
  return cuStreamUpdateCaptureDependencies_v2(stream, nodes, nullptr, count, flags);
}
