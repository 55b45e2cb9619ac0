// The parameters of each kind of node.
#include "dropin/runtime/graph_nodes.h"

#include "dropin/runtime/call.h"
#include "dropin/runtime/copy_descriptions.h"

using namespace ptxrun::runtime;

namespace {

/// Each API has two versions of the structure, with the same fields.
template <class Driver = CUDA_KERNEL_NODE_PARAMS, class Runtime>
Driver kernel_node(const Runtime& kernel) {
  return {.func = function_of(kernel.func),
          .gridDimX = kernel.gridDim.x,
          .gridDimY = kernel.gridDim.y,
          .gridDimZ = kernel.gridDim.z,
          .blockDimX = kernel.blockDim.x,
          .blockDimY = kernel.blockDim.y,
          .blockDimZ = kernel.blockDim.z,
          .sharedMemBytes = kernel.sharedMemBytes,
          .kernelParams = kernel.kernelParams,
          .extra = kernel.extra,
          .kern = nullptr,
          .ctx = nullptr};
}

/// Calls `function` with the driver's form of `kernel` as its last argument.
template <class Function, class... Arguments>
cudaError_t with_kernel(const cudaKernelNodeParams* kernel, Function function, Arguments... arguments) {
  return call([&] {
    const auto converted = kernel_node(required(kernel));
    driver(function, arguments..., &converted);
  });
}

/// Like with_kernel, for a node of any kind. The driver also writes results into its parameters.
template <class Function, class... Arguments>
cudaError_t with_node(cudaGraphNodeParams* node, Function function, Arguments... arguments) {
  return call([&] {
    auto converted = std::bit_cast<CUgraphNodeParams>(required(node));
    CUcontext context = ask(cuCtxGetCurrent);
    switch (node->type) {
      case cudaGraphNodeTypeKernel: converted.kernel = kernel_node<CUDA_KERNEL_NODE_PARAMS_v3>(node->kernel); break;
      case cudaGraphNodeTypeMemcpy:
        converted.memcpy = {node->memcpy.flags, 0, context, box_copy(node->memcpy.copyParams)};
        break;
      case cudaGraphNodeTypeMemset: converted.memset.ctx = context; break;
      case cudaGraphNodeTypeConditional: converted.conditional.ctx = context; break;
      default: break;
    }
    driver(function, arguments..., &converted);
    if (node->type == cudaGraphNodeTypeMemAlloc) node->alloc.dptr = as<void*>(converted.alloc.dptr);
    if (node->type == cudaGraphNodeTypeConditional) node->conditional.phGraph_out = converted.conditional.phGraph_out;
  });
}

void add_copy(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after, size_t after_count,
              const CUDA_MEMCPY3D& copy) {
  driver(cuGraphAddMemcpyNode, node, graph, after, after_count, &copy, ask(cuCtxGetCurrent));
}

void set_copy(cudaGraphNode_t node, const CUDA_MEMCPY3D& copy) { driver(cuGraphMemcpyNodeSetParams, node, &copy); }

void set_copy(cudaGraphExec_t executable, cudaGraphNode_t node, const CUDA_MEMCPY3D& copy) {
  driver(cuGraphExecMemcpyNodeSetParams, executable, node, &copy, ask(cuCtxGetCurrent));
}

}  // namespace

cudaError_t ptxrun::runtime::add_node(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                                      const cudaGraphEdgeData* edges, size_t after_count,
                                      cudaGraphNodeParams* parameters) {
  return with_node(parameters, cuGraphAddNode, node, graph, after, edges, after_count);
}

cudaError_t cudaGraphNodeSetParams(cudaGraphNode_t node, cudaGraphNodeParams* parameters) {
  return with_node(parameters, cuGraphNodeSetParams, node);
}

cudaError_t cudaGraphExecNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                       cudaGraphNodeParams* parameters) {
  return with_node(parameters, cuGraphExecNodeSetParams, executable, node);
}

cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                                   size_t after_count, const cudaKernelNodeParams* kernel) {
  return with_kernel(kernel, cuGraphAddKernelNode, node, graph, after, after_count);
}

cudaError_t cudaGraphKernelNodeSetParams(cudaGraphNode_t node, const cudaKernelNodeParams* kernel) {
  return with_kernel(kernel, cuGraphKernelNodeSetParams, node);
}

cudaError_t cudaGraphExecKernelNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                             const cudaKernelNodeParams* kernel) {
  return with_kernel(kernel, cuGraphExecKernelNodeSetParams, executable, node);
}

cudaError_t cudaGraphKernelNodeGetParams(cudaGraphNode_t node, cudaKernelNodeParams* kernel) {
  return call([&] {
    CUDA_KERNEL_NODE_PARAMS found = {};
    driver(cuGraphKernelNodeGetParams, node, &found);
    required(kernel) = {.func = const_cast<void*>(found.func != nullptr ? entry_of(found.func) : found.kern),
                        .gridDim = {found.gridDimX, found.gridDimY, found.gridDimZ},
                        .blockDim = {found.blockDimX, found.blockDimY, found.blockDimZ},
                        .sharedMemBytes = found.sharedMemBytes,
                        .kernelParams = found.kernelParams,
                        .extra = found.extra};
  });
}

cudaError_t cudaGraphAddMemcpyNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                                   size_t after_count, const cudaMemcpy3DParms* copy) {
  return call([&] { add_copy(node, graph, after, after_count, box_copy(required(copy))); });
}

cudaError_t cudaGraphMemcpyNodeSetParams(cudaGraphNode_t node, const cudaMemcpy3DParms* copy) {
  return call([&] { set_copy(node, box_copy(required(copy))); });
}

cudaError_t cudaGraphExecMemcpyNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                             const cudaMemcpy3DParms* copy) {
  return call([&] { set_copy(executable, node, box_copy(required(copy))); });
}

cudaError_t cudaGraphAddMemcpyNode1D(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                                     size_t after_count, void* to, const void* from, size_t size, cudaMemcpyKind kind) {
  return call([&] { add_copy(node, graph, after, after_count, box_copy(LinearCopy{to, from, size, kind})); });
}

cudaError_t cudaGraphMemcpyNodeSetParams1D(cudaGraphNode_t node, void* to, const void* from, size_t size,
                                           cudaMemcpyKind kind) {
  return call([&] { set_copy(node, box_copy(LinearCopy{to, from, size, kind})); });
}

cudaError_t cudaGraphExecMemcpyNodeSetParams1D(cudaGraphExec_t executable, cudaGraphNode_t node, void* to,
                                               const void* from, size_t size, cudaMemcpyKind kind) {
  return call([&] { set_copy(executable, node, box_copy(LinearCopy{to, from, size, kind})); });
}

cudaError_t cudaGraphAddMemcpyNodeToSymbol(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                                           size_t after_count, const void* symbol, const void* from, size_t size,
                                           size_t offset, cudaMemcpyKind kind) {
  return call(
      [&] { add_copy(node, graph, after, after_count, box_copy(copy_to_symbol(symbol, from, size, offset, kind))); });
}

cudaError_t cudaGraphMemcpyNodeSetParamsToSymbol(cudaGraphNode_t node, const void* symbol, const void* from,
                                                 size_t size, size_t offset, cudaMemcpyKind kind) {
  return call([&] { set_copy(node, box_copy(copy_to_symbol(symbol, from, size, offset, kind))); });
}

cudaError_t cudaGraphExecMemcpyNodeSetParamsToSymbol(cudaGraphExec_t executable, cudaGraphNode_t node,
                                                     const void* symbol, const void* from, size_t size, size_t offset,
                                                     cudaMemcpyKind kind) {
  return call([&] { set_copy(executable, node, box_copy(copy_to_symbol(symbol, from, size, offset, kind))); });
}

cudaError_t cudaGraphAddMemcpyNodeFromSymbol(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                                             size_t after_count, void* to, const void* symbol, size_t size,
                                             size_t offset, cudaMemcpyKind kind) {
  return call(
      [&] { add_copy(node, graph, after, after_count, box_copy(copy_from_symbol(to, symbol, size, offset, kind))); });
}

cudaError_t cudaGraphMemcpyNodeSetParamsFromSymbol(cudaGraphNode_t node, void* to, const void* symbol, size_t size,
                                                   size_t offset, cudaMemcpyKind kind) {
  return call([&] { set_copy(node, box_copy(copy_from_symbol(to, symbol, size, offset, kind))); });
}

cudaError_t cudaGraphExecMemcpyNodeSetParamsFromSymbol(cudaGraphExec_t executable, cudaGraphNode_t node, void* to,
                                                       const void* symbol, size_t size, size_t offset,
                                                       cudaMemcpyKind kind) {
  return call([&] { set_copy(executable, node, box_copy(copy_from_symbol(to, symbol, size, offset, kind))); });
}

cudaError_t cudaGraphMemcpyNodeGetParams(cudaGraphNode_t node, cudaMemcpy3DParms* copy) {
  return call([&] {
    CUDA_MEMCPY3D found = {};
    driver(cuGraphMemcpyNodeGetParams, node, &found);
    required(copy) = parameters_of(found);
  });
}

cudaError_t cudaGraphAddMemsetNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                                   size_t after_count, const cudaMemsetParams* fill) {
  return call([&] { driver(cuGraphAddMemsetNode, node, graph, after, after_count, fill, ask(cuCtxGetCurrent)); });
}

cudaError_t cudaGraphExecMemsetNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                             const cudaMemsetParams* fill) {
  return call([&] { driver(cuGraphExecMemsetNodeSetParams, executable, node, fill, ask(cuCtxGetCurrent)); });
}

PTXRUN_FORWARD(cudaGraphMemsetNodeGetParams, cuGraphMemsetNodeGetParams);
PTXRUN_FORWARD(cudaGraphMemsetNodeSetParams, cuGraphMemsetNodeSetParams);

PTXRUN_FORWARD(cudaGraphKernelNodeGetAttribute, cuGraphKernelNodeGetAttribute);
PTXRUN_FORWARD(cudaGraphKernelNodeSetAttribute, cuGraphKernelNodeSetAttribute);
PTXRUN_FORWARD(cudaGraphKernelNodeCopyAttributes, cuGraphKernelNodeCopyAttributes);

PTXRUN_FORWARD(cudaGraphAddHostNode, cuGraphAddHostNode);
PTXRUN_FORWARD(cudaGraphHostNodeGetParams, cuGraphHostNodeGetParams);
PTXRUN_FORWARD(cudaGraphHostNodeSetParams, cuGraphHostNodeSetParams);
PTXRUN_FORWARD(cudaGraphExecHostNodeSetParams, cuGraphExecHostNodeSetParams);

PTXRUN_FORWARD(cudaGraphAddEmptyNode, cuGraphAddEmptyNode);
PTXRUN_FORWARD(cudaGraphAddChildGraphNode, cuGraphAddChildGraphNode);
PTXRUN_FORWARD(cudaGraphChildGraphNodeGetGraph, cuGraphChildGraphNodeGetGraph);
PTXRUN_FORWARD(cudaGraphExecChildGraphNodeSetParams, cuGraphExecChildGraphNodeSetParams);

PTXRUN_FORWARD(cudaGraphAddEventRecordNode, cuGraphAddEventRecordNode);
PTXRUN_FORWARD(cudaGraphEventRecordNodeGetEvent, cuGraphEventRecordNodeGetEvent);
PTXRUN_FORWARD(cudaGraphEventRecordNodeSetEvent, cuGraphEventRecordNodeSetEvent);
PTXRUN_FORWARD(cudaGraphExecEventRecordNodeSetEvent, cuGraphExecEventRecordNodeSetEvent);
PTXRUN_FORWARD(cudaGraphAddEventWaitNode, cuGraphAddEventWaitNode);
PTXRUN_FORWARD(cudaGraphEventWaitNodeGetEvent, cuGraphEventWaitNodeGetEvent);
PTXRUN_FORWARD(cudaGraphEventWaitNodeSetEvent, cuGraphEventWaitNodeSetEvent);
PTXRUN_FORWARD(cudaGraphExecEventWaitNodeSetEvent, cuGraphExecEventWaitNodeSetEvent);

PTXRUN_FORWARD(cudaGraphAddMemAllocNode, cuGraphAddMemAllocNode);
PTXRUN_FORWARD(cudaGraphMemAllocNodeGetParams, cuGraphMemAllocNodeGetParams);
PTXRUN_FORWARD(cudaGraphAddMemFreeNode, cuGraphAddMemFreeNode);
PTXRUN_FORWARD(cudaGraphMemFreeNodeGetParams, cuGraphMemFreeNodeGetParams);
