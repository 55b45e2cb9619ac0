#include "crosscheck/agent/graph_stages.h"

#include <algorithm>

namespace ptxrun::agent {
namespace {

std::multimap<CUgraphNode, CUgraphNode> edges_in(CUgraph graph) {
  size_t count = 0;
  require(cuGraphGetEdges(graph, nullptr, nullptr, nullptr, &count), "cuGraphGetEdges");
  std::vector<CUgraphNode> from(count);
  std::vector<CUgraphNode> to(count);
  std::vector<CUgraphEdgeData> data(count);
  if (count > 0) require(cuGraphGetEdges(graph, from.data(), to.data(), data.data(), &count), "cuGraphGetEdges");
  std::multimap<CUgraphNode, CUgraphNode> edges;
  for (size_t i = 0; i < count; ++i) edges.emplace(from[i], to[i]);
  return edges;
}

/// What a call on a node writes through its last parameter.
template <class Answer>
Answer of_node(CUresult (*function)(CUgraphNode, Answer*), CUgraphNode node) {
  Answer answer{};
  require(function(node, &answer), "a query of a graph's node");
  return answer;
}

CUfunction handle_in(const CUDA_KERNEL_NODE_PARAMS& kernel) {
  return kernel.func != nullptr ? kernel.func : reinterpret_cast<CUfunction>(kernel.kern);
}

/// What the nodes of an idle graph run and write, in one context.
struct IdleParts {
  CUfunction kernel = nullptr;
  CUdeviceptr device_word = 0;
  void* pinned_word = nullptr;
};
using IdlePartsByContext = std::map<CUcontext, IdleParts>;

const IdleParts& idle_parts() {
  IdleParts& parts = the<IdlePartsByContext>()[PTXRUN_ASK(cuCtxGetCurrent)];
  if (parts.kernel != nullptr) return parts;
  parts.device_word = PTXRUN_ASK(cuMemAlloc, sizeof(uint64_t));
  parts.pinned_word = PTXRUN_ASK(cuMemAllocHost, sizeof(uint64_t));
  const CUmodule module =
      PTXRUN_ASK(cuModuleLoadData, ".version 6.3\n.target sm_75\n.address_size 64\n.entry idle() { ret; }");
  parts.kernel = PTXRUN_ASK(cuModuleGetFunction, module, "idle");
  return parts;
}

/// An update may not change the kind of memory that a node writes.
CUdeviceptr harmless_place_like(CUdeviceptr address) {
  static uint64_t pageable_word = 0;
  CUmemorytype type{};
  if (cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address) != CUDA_SUCCESS)
    return std::bit_cast<CUdeviceptr>(&pageable_word);
  return type == CU_MEMORYTYPE_HOST ? std::bit_cast<CUdeviceptr>(idle_parts().pinned_word) : idle_parts().device_word;
}

CUresult make_idle(const Node& node) {
  switch (node.type) {
    case CU_GRAPH_NODE_TYPE_KERNEL: {
      // The grid stays, since it must suit the node's cluster size.
      const auto real = of_node(cuGraphKernelNodeGetParams, node.handle);
      CUDA_KERNEL_NODE_PARAMS idle{};
      idle.func = idle_parts().kernel;
      std::tie(idle.gridDimX, idle.gridDimY, idle.gridDimZ) = std::tie(real.gridDimX, real.gridDimY, real.gridDimZ);
      idle.blockDimX = idle.blockDimY = idle.blockDimZ = 1;
      return cuGraphKernelNodeSetParams(node.handle, &idle);
    }
    case CU_GRAPH_NODE_TYPE_MEMCPY: {
      auto copy = of_node(cuGraphMemcpyNodeGetParams, node.handle);
      if (copy.Height > 1 || copy.Depth > 1 || copy.dstMemoryType == CU_MEMORYTYPE_ARRAY ||
          copy.srcMemoryType == CU_MEMORYTYPE_ARRAY)
        break;
      const bool is_host = copy.dstMemoryType == CU_MEMORYTYPE_HOST;
      const CUdeviceptr place =
          harmless_place_like(is_host ? std::bit_cast<CUdeviceptr>(copy.dstHost) : copy.dstDevice);
      copy.dstHost = is_host ? std::bit_cast<void*>(place) : nullptr;
      copy.dstDevice = is_host ? 0 : place;
      copy.dstXInBytes = copy.dstY = copy.dstZ = 0;
      copy.WidthInBytes = 1;
      return cuGraphMemcpyNodeSetParams(node.handle, &copy);
    }
    case CU_GRAPH_NODE_TYPE_MEMSET: {
      auto fill = of_node(cuGraphMemsetNodeGetParams, node.handle);
      if (fill.height > 1) break;
      fill.dst = harmless_place_like(fill.dst);
      fill.width = 1;
      return cuGraphMemsetNodeSetParams(node.handle, &fill);
    }
    case CU_GRAPH_NODE_TYPE_HOST: {
      const CUDA_HOST_NODE_PARAMS nothing{[](void* /*data*/) {}, nullptr};
      return cuGraphHostNodeSetParams(node.handle, &nothing);
    }
    // Recording an event a second time only makes it later.
    case CU_GRAPH_NODE_TYPE_EMPTY:
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT: return CUDA_SUCCESS;
    default: break;
  }
  throw Unchecked{"its graph has a node that cannot be held back"};
}

void add_nodes(CUgraph graph, std::vector<Node>& nodes) {
  const auto edges = edges_in(graph);
  std::map<CUgraphNode, size_t> awaited;
  for (const auto& edge : edges) ++awaited[edge.second];
  std::vector<CUgraphNode> ready = handles_in(graph);
  std::erase_if(ready, [&](CUgraphNode handle) { return awaited.contains(handle); });
  for (size_t i = 0; i < ready.size(); ++i) {
    const CUgraphNode handle = ready[i];
    Node node{graph, handle, of_node(cuGraphNodeGetType, handle), nullptr, i};
    if (node.type == CU_GRAPH_NODE_TYPE_KERNEL)
      node.kernel = &the<Kernels>().kernel_of(handle_in(of_node(cuGraphKernelNodeGetParams, handle)));
    if (node.type == CU_GRAPH_NODE_TYPE_GRAPH) {
      add_nodes(of_node(cuGraphChildGraphNodeGetGraph, handle), nodes);
    } else {
      nodes.push_back(node);
    }
    for (auto [edge, end] = edges.equal_range(handle); edge != end; ++edge) {
      if (--awaited[edge->second] == 0) ready.push_back(edge->second);
    }
  }
}

}  // namespace

std::vector<CUgraphNode> handles_in(CUgraph graph) {
  size_t count = 0;
  require(cuGraphGetNodes(graph, nullptr, &count), "cuGraphGetNodes");
  std::vector<CUgraphNode> handles(count);
  if (count > 0) require(cuGraphGetNodes(graph, handles.data(), &count), "cuGraphGetNodes");
  return handles;
}

OwnedGraph clone_of(CUgraph graph) {
  CUgraph clone = nullptr;
  if (cuGraphClone(&clone, graph) != CUDA_SUCCESS) throw Unchecked{"its graph has a node that cannot be held back"};
  return OwnedGraph(clone);
}

std::vector<Node> nodes_in_order(CUgraph graph) {
  std::vector<Node> nodes;
  add_nodes(graph, nodes);
  return nodes;
}

LaunchRequest request_of(CUgraphNode kernel_node, CUstream stream) {
  const auto kernel = of_node(cuGraphKernelNodeGetParams, kernel_node);
  LaunchRequest request{handle_in(kernel),
                        {kernel.gridDimX, kernel.gridDimY, kernel.gridDimZ},
                        {kernel.blockDimX, kernel.blockDimY, kernel.blockDimZ},
                        kernel.sharedMemBytes,
                        stream,
                        kernel.kernelParams,
                        kernel.extra};
  for (const CUlaunchAttributeID id : {CU_LAUNCH_ATTRIBUTE_COOPERATIVE, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION}) {
    CUlaunchAttributeValue value{};
    if (cuGraphKernelNodeGetAttribute(kernel_node, id, &value) == CUDA_SUCCESS) request.take_attribute(id, value);
  }
  return request;
}

/// A path between two consecutive nodes leads through no others, so the edges that are left keep all of their order.
OwnedExecutable stage_of(std::span<const Node> nodes) {
  const OwnedGraph stage = clone_of(nodes.front().graph);
  std::set<CUgraphNode> kept;
  for (const Node& node : nodes) kept.insert(PTXRUN_ASK(cuGraphNodeFindInClone, node.handle, stage.get()));
  for (const CUgraphNode handle : handles_in(stage.get())) {
    if (!kept.contains(handle)) require(cuGraphDestroyNode(handle), "cuGraphDestroyNode");
  }
  return OwnedExecutable(PTXRUN_ASK(cuGraphInstantiateWithFlags, stage.get(), 0));
}

OwnedGraph idle_twin_of(CUgraph graph) {
  OwnedGraph twin = clone_of(graph);
  for (const Node& node : nodes_in_order(twin.get())) require(make_idle(node), "holding back a graph's node");
  return twin;
}

void update(CUgraphExec executable, CUgraph graph) {
  CUgraphExecUpdateResultInfo result{};
  require(cuGraphExecUpdate(executable, graph, &result), "cuGraphExecUpdate");
}

void forget_idle_parts(CUcontext context) { the<IdlePartsByContext>().erase(context); }

}  // namespace ptxrun::agent
