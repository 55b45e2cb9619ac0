// Graphs that are built node by node.
#include <unistd.h>

#include "fixtures.h"

namespace survey {
namespace {

CUgraph new_graph() {
  CUgraph graph{};
  cuGraphCreate(&graph, 0);
  return graph;
}

// The parameters of a node that runs one thread of a kernel.
struct Call {
  Call(CUfunction kernel, CUdeviceptr target, CUdeviceptr value)
      : at(target), number(value), params{kernel, 1, 1, 1, 1, 1, 1, 0, arguments, nullptr, nullptr, nullptr} {}
  const CUDA_KERNEL_NODE_PARAMS* get() const { return &params; }
  CUdeviceptr at, number;
  void* arguments[2] = {&at, &number};
  CUDA_KERNEL_NODE_PARAMS params;
};

CUgraphNode add(CUgraph graph, const Call& call, CUgraphNode after = nullptr) {
  CUgraphNode node{};
  const CUresult added = cuGraphAddKernelNode(&node, graph, &after, after != nullptr ? 1 : 0, &call.params);
  if (added != CUDA_SUCCESS) SEE(added);
  return node;
}

std::string update(CUgraphExec exec, CUgraph graph) {
  CUgraphExecUpdateResultInfo info{};
  const CUresult result = cuGraphExecUpdate(exec, graph, &info);
  return show(result) + ", reason " + show(info.result) + (info.errorNode != nullptr ? ", with a node" : "");
}

SECTION(graph_building) {
  enter();
  CUfunction append = function("append");
  const CUdeviceptr order = zeros("order");
  SEE(cuGraphCreate(sink, 1));
  NEW(CUgraph, graph, cuGraphCreate(&graph, 0));
  SEE(launch_once(graph));
  NEW(CUgraphNode, a, cuGraphAddEmptyNode(&a, graph, nullptr, 0));
  NEW(CUgraphNode, b, cuGraphAddKernelNode(&b, graph, &a, 1, Call(append, order, 1).get()));
  NEW(CUgraphNode, c, cuGraphAddKernelNode(&c, graph, &b, 1, Call(append, order, 2).get()));
  CUgraphNode stranger = add(new_graph(), {append, order, 9});
  CUgraphNode twice[] = {a, a};
  SEE(cuGraphAddEmptyNode(sink, graph, twice, 2));
  SEE(cuGraphAddEmptyNode(sink, graph, &stranger, 1));
  SEE(cuGraphAddEmptyNode(sink, graph, nullptr, 1));
  SEE(cuGraphAddDependencies(graph, &a, &b, nullptr, 1));
  SEE(cuGraphAddDependencies(graph, &a, &a, nullptr, 1));
  SEE(cuGraphRemoveDependencies(graph, &a, &a, nullptr, 1));
  SEE(cuGraphAddDependencies(graph, &a, &stranger, nullptr, 1));
  SEE(cuGraphAddDependencies(graph, nullptr, nullptr, nullptr, 0));
  SEE(cuGraphRemoveDependencies(graph, &a, &c, nullptr, 1));
  SEE(outline(graph));
  SEE(cuGraphGetNodes(graph, nullptr, out));
  SEE(cuGraphGetEdges(graph, nullptr, nullptr, nullptr, out));
  EACH(room, 0, 2, 4) {
    size_t count = room;
    CUgraphNode nodes[] = {c, c, c, c};
    SEE(cuGraphGetNodes(graph, nodes, &count));
    SEE(count);
    SEE(nodes);
  }
  SEE(cuGraphGetRootNodes(graph, out, ref(size_t{1})));
  SEE(cuGraphNodeGetDependencies(b, out, nullptr, ref(size_t{1})));
  SEE(cuGraphNodeGetDependentNodes(b, out, nullptr, ref(size_t{1})));
  SEE(cuGraphAddDependencies(graph, &c, &a, nullptr, 1));
  CUDA_GRAPH_INSTANTIATE_PARAMS how{};
  SEE(cuGraphInstantiateWithParams(sink, graph, &how));
  SEE(how.result_out);
  SEE(cuGraphRemoveDependencies(graph, &c, &a, nullptr, 1));
  EACH(flags, 1, 2, 4, 5, 8, 256) {
    NEW(CUgraphExec, exec, cuGraphInstantiate(&exec, graph, flags));
    if (exec != nullptr) SEE(cuGraphExecGetFlags(exec, out));
  }
  NEW(CUgraph, clone, cuGraphClone(&clone, graph));
  SEE(cuGraphNodeFindInClone(sink, stranger, clone));
  SEE(cuGraphNodeFindInClone(sink, b, graph));
  NEW(CUgraphNode, cloned_b, cuGraphNodeFindInClone(&cloned_b, b, clone));
  SEE(cuGraphKernelNodeSetParams(cloned_b, Call(append, order, 3).get()));
  NEW(CUgraphNode, child, cuGraphAddChildGraphNode(&child, graph, &c, 1, clone));
  NEW(CUgraph, embedded, cuGraphChildGraphNodeGetGraph(child, &embedded));
  SEE(embedded == clone);
  SEE(cuGraphDestroyNode(cloned_b));
  SEE(outline(clone));
  SEE(cuGraphNodeFindInClone(sink, b, clone));
  SEE(launch_once(graph));
  SEE(words(order));
  SEE(cuGraphChildGraphNodeGetGraph(b, sink));
  SEE(cuGraphKernelNodeGetParams(a, sink));
  SEE(cuGraphMemsetNodeGetParams(b, sink));
  CUDA_KERNEL_NODE_PARAMS kernel{};
  SEE(cuGraphKernelNodeGetParams(c, &kernel));
  SEE(kernel.func);
  SEE(kernel.ctx);
  if (kernel.kernelParams != nullptr) SEE(*static_cast<unsigned*>(kernel.kernelParams[1]));
  EACH(attribute, 1, 2, 3, 4, 6, 8, 99) SEE(cuGraphKernelNodeGetAttribute(c, as{attribute}, sink));
  CUgraph scratch = new_graph();
  VARY(kernel, blockDimX = 1025, cuGraphAddKernelNode(sink, scratch, nullptr, 0, &kernel));
  VARY(kernel, gridDimX = 0, cuGraphAddKernelNode(sink, scratch, nullptr, 0, &kernel));
  VARY(kernel, sharedMemBytes = 50000, cuGraphAddKernelNode(sink, scratch, nullptr, 0, &kernel));
  CUDA_MEMSET_NODE_PARAMS fill{order, 0, 1, 4, 1, 1};
  RANGE(size, 2, 4) VARY(fill, elementSize = size, cuGraphAddMemsetNode(sink, scratch, nullptr, 0, &fill, primary));
  EACH(width, 0, 257) VARY(fill, width = width, cuGraphAddMemsetNode(sink, scratch, nullptr, 0, &fill, primary));
  SEE(cuGraphAddMemsetNode(sink, scratch, nullptr, 0, &fill, nullptr));
  CUgraphEdgeData programmatic{CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC, 0, CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC, {}};
  SEE(cuGraphAddDependencies(graph, &a, &c, &programmatic, 1));
  SEE(cuGraphRemoveDependencies(graph, &b, &c, nullptr, 1));
  SEE(cuGraphAddDependencies(graph, &b, &c, &programmatic, 1));
  SEE(cuGraphGetEdges(graph, sink, sink, nullptr, ref(size_t{8})));
  SEE(cuGraphDestroy(nullptr));
  SEE(cuGraphExecDestroy(nullptr));
  SEE(cuGraphDestroyNode(nullptr));
  SEE(cuGraphLaunch(nullptr, nullptr));
  SEE(cuGraphInstantiate(sink, nullptr, 0));
  SEE(cuGraphDestroy(embedded));
  VARY(kernel, func = nullptr, cuGraphAddKernelNode(sink, scratch, nullptr, 0, &kernel));
}

SECTION(graph_updates) {
  enter();
  CUfunction append = function("append");
  const CUdeviceptr order = zeros("order");
  CUgraph graph = new_graph();
  CUgraphNode first = add(graph, {append, order, 1});
  CUgraphNode second = add(graph, {append, order, 2}, first);
  NEW(CUgraphExec, exec, cuGraphInstantiate(&exec, graph, 0));
  const auto digits = [&] {
    cuMemsetD32(order, 0, 1);
    const CUresult result = cuGraphLaunch(exec, nullptr);
    return result == CUDA_SUCCESS ? words(order) : show(result);
  };
  SEE(cuGraphUpload(exec, nullptr));
  SEE(cuGraphKernelNodeSetParams(first, Call(append, order, 3).get()));
  SEE(digits());
  SEE(cuGraphExecKernelNodeSetParams(exec, second, Call(append, order, 4).get()));
  SEE(digits());
  SEE(cuGraphNodeSetEnabled(exec, second, 0));
  SEE(update(exec, graph));
  SEE(cuGraphNodeGetEnabled(exec, second, out));
  SEE(digits());
  SEE(cuGraphNodeSetEnabled(exec, second, 1));
  SEE(digits());
  CUgraph other = new_graph();
  CUgraphNode head = add(other, {function("store"), order, 5});
  EACH(with, "a node fewer") SEE(update(exec, other));
  CUgraphNode tail = add(other, {append, order, 6});
  EACH(with, "no edge") SEE(update(exec, other));
  SEE(cuGraphAddDependencies(other, &head, &tail, nullptr, 1));
  EACH(with, "another function") SEE(update(exec, other));
  SEE(digits());
  SEE(cuGraphExecKernelNodeSetParams(exec, tail, Call(append, order, 7).get()));
  CUkernelNodeAttrValue cooperative{};
  cooperative.cooperative = 1;
  SEE(cuGraphKernelNodeSetAttribute(tail, CU_LAUNCH_ATTRIBUTE_COOPERATIVE, &cooperative));
  EACH(with, "another attribute") SEE(update(exec, other));
  SEE(cuGraphDestroyNode(tail));
  CUDA_MEMSET_NODE_PARAMS fill{order, 16, 1, 4, 2, 2};
  NEW(CUgraphNode, filler, cuGraphAddMemsetNode(&filler, other, &head, 1, &fill, primary));
  EACH(with, "another type") SEE(update(exec, other));
  SEE(cuGraphDestroy(graph));
  SEE(digits());
  int calls = 0;
  NEW(CUgraphNode, host, cuGraphAddHostNode(&host, other, &filler, 1, ref(CUDA_HOST_NODE_PARAMS{count_call, &calls})));
  CUevent event = new_event("event");
  NEW(CUgraphNode, record, cuGraphAddEventRecordNode(&record, other, &host, 1, event));
  SEE(cuGraphEventRecordNodeGetEvent(record, out));
  SEE(cuGraphEventWaitNodeGetEvent(record, out));
  SEE(cuGraphInstantiate(&exec, other, 0));
  SEE(cuGraphNodeSetEnabled(exec, host, 0));
  SEE(cuGraphNodeSetEnabled(exec, record, 0));
  SEE(digits());
  SEE(calls);
  VARY(fill, value = 8, cuGraphExecMemsetNodeSetParams(exec, filler, &fill, primary));
  SEE(digits());
  VARY(fill, height = 3, cuGraphExecMemsetNodeSetParams(exec, filler, &fill, primary));
  VARY(fill, width = 1, cuGraphExecMemsetNodeSetParams(exec, filler, &fill, primary));
  SEE(cuGraphExecMemsetNodeSetParams(exec, head, &fill, primary));
  VARY(fill, height = 4, cuGraphMemsetNodeSetParams(filler, &fill));
  EACH(with, "a taller fill") SEE(update(exec, other));
  SEE(cuGraphExecKernelNodeSetParams(exec, add(other, {append, order, 1}), Call(append, order, 7).get()));
  static std::atomic<int> destroyed = 0;
  const CUhostFn destroy = [](void*) { ++destroyed; };
  SEE(cuUserObjectCreate(sink, &calls, destroy, 0, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
  SEE(cuUserObjectCreate(sink, &calls, destroy, 1, 0));
  NEW(CUuserObject, object, cuUserObjectCreate(&object, &calls, destroy, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
  SEE(cuUserObjectRetain(object, 0));
  CUgraph owner = new_graph();
  SEE(cuGraphRetainUserObject(owner, object, 1, CU_GRAPH_USER_OBJECT_MOVE));
  NEW(CUgraph, heir, cuGraphClone(&heir, owner));
  SEE(cuGraphDestroy(owner));
  usleep(50'000);
  SEE(destroyed.load());
  SEE(cuGraphDestroy(heir));
  for (int waited = 0; waited < 1000 && destroyed == 0; ++waited) usleep(1000);
  SEE(destroyed.load());
}

SECTION(graph_memory) {
  enter();
  CUgraph graph = new_graph();
  CUDA_MEM_ALLOC_NODE_PARAMS request{};
  request.poolProps.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  request.poolProps.location = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
  SEE(cuGraphAddMemAllocNode(sink, new_graph(), nullptr, 0, &request));
  request.bytesize = 1000;
  NEW(CUgraphNode, allocation, cuGraphAddMemAllocNode(&allocation, graph, nullptr, 0, &request));
  const CUdeviceptr block = request.dptr;
  CUgraphNode user = add(graph, {function("store"), block, 7}, allocation);
  SEE(cuGraphClone(sink, graph));
  SEE(cuGraphAddChildGraphNode(sink, new_graph(), nullptr, 0, graph));
  SEE(cuGraphAddMemFreeNode(sink, graph, &user, 1, zeros("plain")));
  NEW(CUgraphExec, exec, cuGraphInstantiate(&exec, graph, 0));
  SEE(cuGraphInstantiate(sink, graph, 0));
  SEE(cuGraphLaunch(exec, nullptr));
  SEE(words(block));
  RANGE(attribute, 0, 4) SEE(cuDeviceGetGraphMemAttribute(0, as{attribute}, out_as<size_t>()));
  SEE(cuGraphLaunch(exec, nullptr));
  SEE(cuMemFree(block));
  SEE(cuGraphLaunch(exec, nullptr));
  SEE(cuMemFreeAsync(block, nullptr));
  SEE(cuCtxSynchronize());
  SEE(cuGraphExecDestroy(exec));
  SEE(cuGraphInstantiate(&exec, graph, CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH));
  RANGE(time, 1, 2) SEE(cuGraphLaunch(exec, nullptr));
  CUgraph freeing = new_graph();
  RANGE(time, 1, 2) SEE(cuGraphAddMemFreeNode(sink, freeing, nullptr, 0, block));
  SEE(launch_once(freeing));
  SEE(cuDeviceGraphMemTrim(0));
  RANGE(attribute, 0, 3) SEE(cuDeviceSetGraphMemAttribute(0, as{attribute}, ref(size_t{0})));
  RANGE(attribute, 0, 3) SEE(cuDeviceGetGraphMemAttribute(0, as{attribute}, out_as<size_t>()));
  SEE(cuGraphRemoveDependencies(graph, &allocation, &user, nullptr, 1));
  SEE(cuGraphDestroyNode(user));
}

// Adds one to the word, and keeps the condition true until it has reached three. Traps rather than loop for ever.
const char* const kLoopPtx = R"(
.extern .func cudaGraphSetConditional(.param .b64 handle, .param .b32 value);
.entry count_to_three(.param .u64 at, .param .u64 condition) {
  .reg .u64 a, h; .reg .u32 v; .reg .pred p;
  ld.param.u64 a, [at]; ld.param.u64 h, [condition];
  ld.global.u32 v, [a]; add.u32 v, v, 1; st.global.u32 [a], v;
  setp.gt.u32 p, v, 100; @p trap;
  setp.lt.u32 p, v, 3; selp.u32 v, 1, 0, p;
  call cudaGraphSetConditional, (h, v);
  ret;
})";

struct Conditional {
  Conditional(int type, unsigned bodies, unsigned value) {
    cuGraphConditionalHandleCreate(&params.conditional.handle, graph, primary, value, CU_GRAPH_COND_ASSIGN_DEFAULT);
    params.type = CU_GRAPH_NODE_TYPE_CONDITIONAL;
    params.conditional.type = as{type};
    params.conditional.size = bodies;
    params.conditional.ctx = primary;
    added = cuGraphAddNode(sink, graph, nullptr, nullptr, 0, &params);
  }
  CUgraph body(int index) const { return added == CUDA_SUCCESS ? params.conditional.phGraph_out[index] : nullptr; }
  CUgraph graph = new_graph();
  CUgraphNodeParams params{};
  CUresult added;
};

SECTION(graph_conditions) {
  enter();
  CUfunction store = function("store");
  const CUdeviceptr result = zeros("result");
  RANGE(type, 0, 3) RANGE(bodies, 0, 3) SEE(Conditional(type, bodies, 0).added);
  EACH(type, CU_GRAPH_COND_TYPE_IF, CU_GRAPH_COND_TYPE_SWITCH) RANGE(bodies, 1, 2) RANGE(value, 0, 2) {
    const Conditional choice(type, bodies, value);
    for (int i = 0; i < bodies; ++i) add(choice.body(i), {store, result, CUdeviceptr(10 + i)});
    cuMemsetD32(result, 0, 1);
    SEE(launch_once(choice.graph));
    SEE(words(result));
  }
  const Conditional loop(CU_GRAPH_COND_TYPE_WHILE, 1, 1);
  CUfunction counting = function("count_to_three", load(ptx_with(kLoopPtx)));
  CUgraphNode step = add(loop.body(0), {counting, result, loop.params.conditional.handle});
  cuMemsetD32(result, 0, 1);
  if (step != nullptr) SEE(launch_once(loop.graph));
  SEE(words(result));
  Conditional plain(CU_GRAPH_COND_TYPE_IF, 1, 0);
  SEE(outline(plain.graph));
  SEE(cuGraphClone(sink, plain.graph));
  SEE(cuGraphAddChildGraphNode(sink, new_graph(), nullptr, 0, plain.graph));
  RANGE(time, 1, 2) SEE(cuGraphInstantiate(sink, plain.graph, 0));
  CUgraphNodeParams again = plain.params;
  again.conditional.phGraph_out = nullptr;
  SEE(cuGraphAddNode(sink, plain.graph, nullptr, nullptr, 0, &again));
  const Conditional with_host(CU_GRAPH_COND_TYPE_IF, 1, 0);
  SEE(cuGraphAddHostNode(sink, with_host.body(0), nullptr, 0, ref(CUDA_HOST_NODE_PARAMS{count_call, ramp()})));
  SEE(cuGraphInstantiate(sink, with_host.graph, 0));
  CUgraph unused = new_graph();
  EACH(flags, 2, 0) SEE(cuGraphConditionalHandleCreate(sink, unused, primary, 0, flags));
  SEE(cuGraphInstantiate(sink, unused, 0));
}

}  // namespace
}  // namespace survey
