// The calls for one type of node, which are those for any type with the parameters wrapped.
#include "dropin/driver/graphs/allocations.h"

using namespace ptxrun::dropin;

namespace {

/// Wraps one type's parameters as CUgraphNodeParams. A null pointer is passed on, for the general call to refuse.
class Parameters {
 public:
  explicit Parameters(CUgraphNodeType type) { all_.type = type; }

  explicit Parameters(const CUDA_KERNEL_NODE_PARAMS* kernel) {
    if (accept(kernel, CU_GRAPH_NODE_TYPE_KERNEL)) all_.kernel = std::bit_cast<CUDA_KERNEL_NODE_PARAMS_v3>(*kernel);
  }
  explicit Parameters(const CUDA_MEMCPY3D* copy) {
    if (accept(copy, CU_GRAPH_NODE_TYPE_MEMCPY)) all_.memcpy = {0, 0, nullptr, *copy};
  }
  explicit Parameters(const CUDA_MEMSET_NODE_PARAMS* fill) {
    if (accept(fill, CU_GRAPH_NODE_TYPE_MEMSET))
      all_.memset = {fill->dst, fill->pitch, fill->value, fill->elementSize, fill->width, fill->height, nullptr};
  }
  explicit Parameters(const CUDA_HOST_NODE_PARAMS* call) {
    if (accept(call, CU_GRAPH_NODE_TYPE_HOST)) all_.host = {call->fn, call->userData};
  }
  explicit Parameters(const CUDA_BATCH_MEM_OP_NODE_PARAMS* batch) {
    if (accept(batch, CU_GRAPH_NODE_TYPE_BATCH_MEM_OP))
      all_.memOp = {batch->ctx, batch->count, batch->paramArray, batch->flags};
  }
  explicit Parameters(const CUDA_MEM_ALLOC_NODE_PARAMS* request) {
    if (accept(request, CU_GRAPH_NODE_TYPE_MEM_ALLOC))
      all_.alloc = std::bit_cast<CUDA_MEM_ALLOC_NODE_PARAMS_v2>(*request);
  }
  explicit Parameters(CUDA_MEM_FREE_NODE_PARAMS free) : Parameters(CU_GRAPH_NODE_TYPE_MEM_FREE) { all_.free = free; }
  explicit Parameters(CUgraph child) : Parameters(CU_GRAPH_NODE_TYPE_GRAPH) { all_.graph.graph = child; }
  explicit Parameters(CUDA_EVENT_WAIT_NODE_PARAMS wait) : Parameters(CU_GRAPH_NODE_TYPE_WAIT_EVENT) {
    all_.eventWait = wait;
  }
  explicit Parameters(CUDA_EVENT_RECORD_NODE_PARAMS record) : Parameters(CU_GRAPH_NODE_TYPE_EVENT_RECORD) {
    all_.eventRecord = record;
  }

  CUresult add(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count) {
    return cuGraphAddNode(node, graph, after, nullptr, count, get());
  }
  CUresult set(CUgraphNode node) { return cuGraphNodeSetParams(node, get()); }
  CUresult set(CUgraphExec executable, CUgraphNode node) { return cuGraphExecNodeSetParams(executable, node, get()); }
  CUdeviceptr allocated_address() const { return all_.alloc.dptr; }

 private:
  bool accept(const void* given, CUgraphNodeType type) {
    all_.type = type;
    return is_given_ = given != nullptr;
  }
  CUgraphNodeParams* get() { return is_given_ ? &all_ : nullptr; }

  CUgraphNodeParams all_{};
  bool is_given_ = true;
};

using Wait = CUDA_EVENT_WAIT_NODE_PARAMS;
using Record = CUDA_EVENT_RECORD_NODE_PARAMS;

template <class Kind>
Kind& action_of(CUgraphNode node) {
  return as<Kind>(node_of(node).action);
}

}  // namespace

CUresult cuGraphAddEmptyNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count) {
  return Parameters(CU_GRAPH_NODE_TYPE_EMPTY).add(node, graph, after, count);
}

CUresult cuGraphAddKernelNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count,
                              const CUDA_KERNEL_NODE_PARAMS* kernel) {
  return Parameters(kernel).add(node, graph, after, count);
}
CUresult cuGraphKernelNodeSetParams(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS* kernel) {
  return Parameters(kernel).set(node);
}
CUresult cuGraphExecKernelNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                        const CUDA_KERNEL_NODE_PARAMS* kernel) {
  return Parameters(kernel).set(executable, node);
}

CUresult cuGraphAddMemcpyNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count,
                              const CUDA_MEMCPY3D* copy, CUcontext) {
  return Parameters(copy).add(node, graph, after, count);
}
CUresult cuGraphMemcpyNodeSetParams(CUgraphNode node, const CUDA_MEMCPY3D* copy) { return Parameters(copy).set(node); }
CUresult cuGraphExecMemcpyNodeSetParams(CUgraphExec executable, CUgraphNode node, const CUDA_MEMCPY3D* copy,
                                        CUcontext) {
  return Parameters(copy).set(executable, node);
}
CUresult cuGraphMemcpyNodeGetParams(CUgraphNode node, CUDA_MEMCPY3D* copy) {
  return after_init([&] { give(copy, action_of<Copy>(node).shape); });
}

CUresult cuGraphAddMemsetNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count,
                              const CUDA_MEMSET_NODE_PARAMS* fill, CUcontext) {
  return Parameters(fill).add(node, graph, after, count);
}
CUresult cuGraphMemsetNodeSetParams(CUgraphNode node, const CUDA_MEMSET_NODE_PARAMS* fill) {
  return Parameters(fill).set(node);
}
CUresult cuGraphExecMemsetNodeSetParams(CUgraphExec executable, CUgraphNode node, const CUDA_MEMSET_NODE_PARAMS* fill,
                                        CUcontext) {
  return Parameters(fill).set(executable, node);
}
CUresult cuGraphMemsetNodeGetParams(CUgraphNode node, CUDA_MEMSET_NODE_PARAMS* fill) {
  return after_init([&] { give(fill, action_of<Memset>(node)); });
}

CUresult cuGraphAddHostNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count,
                            const CUDA_HOST_NODE_PARAMS* call) {
  return Parameters(call).add(node, graph, after, count);
}
CUresult cuGraphHostNodeSetParams(CUgraphNode node, const CUDA_HOST_NODE_PARAMS* call) {
  return Parameters(call).set(node);
}
CUresult cuGraphExecHostNodeSetParams(CUgraphExec executable, CUgraphNode node, const CUDA_HOST_NODE_PARAMS* call) {
  return Parameters(call).set(executable, node);
}
CUresult cuGraphHostNodeGetParams(CUgraphNode node, CUDA_HOST_NODE_PARAMS* call) {
  return after_init([&] { give(call, action_of<HostCall>(node)); });
}

CUresult cuGraphAddBatchMemOpNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count,
                                  const CUDA_BATCH_MEM_OP_NODE_PARAMS* batch) {
  return Parameters(batch).add(node, graph, after, count);
}
CUresult cuGraphBatchMemOpNodeSetParams(CUgraphNode node, const CUDA_BATCH_MEM_OP_NODE_PARAMS* batch) {
  return Parameters(batch).set(node);
}
CUresult cuGraphExecBatchMemOpNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                            const CUDA_BATCH_MEM_OP_NODE_PARAMS* batch) {
  return Parameters(batch).set(executable, node);
}
CUresult cuGraphBatchMemOpNodeGetParams(CUgraphNode node, CUDA_BATCH_MEM_OP_NODE_PARAMS* batch) {
  return after_init([&] {
    auto& operations = action_of<MemoryOperations>(node);
    required(batch) = {node->context, static_cast<unsigned>(operations.size()), operations.data(), 0};
  });
}

CUresult cuGraphAddChildGraphNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count,
                                  CUgraph child) {
  return Parameters(child).add(node, graph, after, count);
}
CUresult cuGraphExecChildGraphNodeSetParams(CUgraphExec executable, CUgraphNode node, CUgraph child) {
  return Parameters(child).set(executable, node);
}
CUresult cuGraphChildGraphNodeGetGraph(CUgraphNode node, CUgraph* child) {
  return after_init([&] { action_of<ChildGraph>(node), give(child, node->bodies.front()); });
}

CUresult cuGraphAddEventWaitNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count,
                                 CUevent event) {
  return Parameters(Wait{event}).add(node, graph, after, count);
}
CUresult cuGraphEventWaitNodeSetEvent(CUgraphNode node, CUevent event) { return Parameters(Wait{event}).set(node); }
CUresult cuGraphExecEventWaitNodeSetEvent(CUgraphExec executable, CUgraphNode node, CUevent event) {
  return Parameters(Wait{event}).set(executable, node);
}
CUresult cuGraphEventWaitNodeGetEvent(CUgraphNode node, CUevent* event) {
  return after_init([&] { give(event, action_of<EventWait>(node).event.get()); });
}

CUresult cuGraphAddEventRecordNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count,
                                   CUevent event) {
  return Parameters(Record{event}).add(node, graph, after, count);
}
CUresult cuGraphEventRecordNodeSetEvent(CUgraphNode node, CUevent event) { return Parameters(Record{event}).set(node); }
CUresult cuGraphExecEventRecordNodeSetEvent(CUgraphExec executable, CUgraphNode node, CUevent event) {
  return Parameters(Record{event}).set(executable, node);
}
CUresult cuGraphEventRecordNodeGetEvent(CUgraphNode node, CUevent* event) {
  return after_init([&] { give(event, action_of<EventRecord>(node).event.get()); });
}

CUresult cuGraphAddMemAllocNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count,
                                CUDA_MEM_ALLOC_NODE_PARAMS* request) {
  Parameters parameters(request);
  const CUresult result = parameters.add(node, graph, after, count);
  if (result == CUDA_SUCCESS) request->dptr = parameters.allocated_address();
  return result;
}
CUresult cuGraphMemAllocNodeGetParams(CUgraphNode node, CUDA_MEM_ALLOC_NODE_PARAMS* request) {
  return after_init([&] { give(request, action_of<Allocate>(node).allocation->parameters); });
}

CUresult cuGraphAddMemFreeNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count,
                               CUdeviceptr address) {
  return Parameters(CUDA_MEM_FREE_NODE_PARAMS{address}).add(node, graph, after, count);
}
CUresult cuGraphMemFreeNodeGetParams(CUgraphNode node, CUdeviceptr* address) {
  return after_init([&] { give(address, action_of<Free>(node).allocation->parameters.dptr); });
}
