// Making and changing a node of any type, from CUgraphNodeParams.
#include "dropin/driver/events.h"
#include "dropin/driver/graphs/allocations.h"
#include "dropin/driver/graphs/conditions.h"
#include "dropin/driver/launches.h"

namespace ptxrun::dropin {
namespace {

KernelLaunch launch_in(const CUDA_KERNEL_NODE_PARAMS_v3& node) {
  const CUlaunchConfig config{node.gridDimX,  node.gridDimY,       node.gridDimZ, node.blockDimX, node.blockDimY,
                              node.blockDimZ, node.sharedMemBytes, nullptr,       nullptr,        0};
  CUfunction function = node.func != nullptr ? node.func : reinterpret_cast<CUfunction>(node.kern);
  require(function != nullptr, CUDA_ERROR_INVALID_HANDLE);
  if (node.func == nullptr) function = &function_of(function, &context_of(node.ctx));
  KernelLaunch launch = launch_of(config, function, node.kernelParams, node.extra);
  launch.node_site = CallSite::of_this_thread();
  return launch;
}

/// The action of a node that owns no graph and no memory.
Action action_in(const CUgraphNodeParams& node) {
  switch (node.type) {
    case CU_GRAPH_NODE_TYPE_EMPTY: return Empty{};
    case CU_GRAPH_NODE_TYPE_KERNEL: return launch_in(node.kernel);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
      require(node.memcpy.flags == 0 && node.memcpy.copyParams.srcLOD == 0 && node.memcpy.copyParams.dstLOD == 0);
      return Copy{node.memcpy.copyParams};
    case CU_GRAPH_NODE_TYPE_MEMSET: {
      const auto& [to, pitch, value, element_bytes, width, height, context] = node.memset;
      return Memset{to, pitch, value, element_bytes, width, height};
    }
    case CU_GRAPH_NODE_TYPE_HOST: return HostCall{node.host.fn, node.host.userData};
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
      require(node.memOp.flags == 0 && node.memOp.paramArray != nullptr);
      return MemoryOperations(node.memOp.paramArray, node.memOp.paramArray + node.memOp.count);
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
      return EventWait{Handles<CUevent_st>::share(node.eventWait.event, CUDA_ERROR_INVALID_VALUE)};
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
      return EventRecord{Handles<CUevent_st>::share(node.eventRecord.event, CUDA_ERROR_INVALID_VALUE)};
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL:
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT: refuse(CUDA_ERROR_NOT_SUPPORTED, "external semaphores are not implemented");
    default: throw ApiError{CUDA_ERROR_INVALID_VALUE};
  }
}

/// The size of a kernel's cluster is an attribute, which can be set only once there is a node.
void check_new(Action action) {
  auto* const launch = std::get_if<KernelLaunch>(&action);
  if (launch != nullptr && launch->function->kernel.needs_cluster && !cluster_of(*launch->function, launch->attributes))
    launch->attributes[CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION].clusterDim = {1, 1, 1};
  check_action(action);
}

bool is_within(CUgraph inner, CUgraph outer) {
  while (inner != nullptr && inner != outer) inner = inner->parent;
  return inner != nullptr;
}

CUgraph embed(const CUDA_CHILD_GRAPH_NODE_PARAMS& child, CUgraph_st& parent) {
  CUgraph_st& graph = graph_of(child.graph);
  if (child.ownership == CU_GRAPH_CHILD_GRAPH_OWNERSHIP_CLONE) return clone(graph, &parent);
  require(child.ownership == CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE && graph.parent == nullptr &&
          !graph.is_being_captured && !is_within(&parent, &graph));
  graph.parent = &parent;
  return &graph;
}

CUgraphNode_st& add_conditional(CUgraph_st& graph, CUDA_CONDITIONAL_NODE_PARAMS& request, Dependencies dependencies) {
  const auto condition = condition_of(request.handle);
  require(!condition->has_node && is_within(&graph, condition->graph) &&
          &context_of(request.ctx) == condition->context);
  require(request.type <= CU_GRAPH_COND_TYPE_SWITCH && request.size > 0);
  if (request.type != CU_GRAPH_COND_TYPE_SWITCH)
    require(request.size <= (request.type == CU_GRAPH_COND_TYPE_IF ? 2 : 1));
  condition->has_node = true;
  CUgraphNode_st& node = add_node(graph, Conditional{condition, request.type}, std::move(dependencies));
  while (node.bodies.size() < request.size) node.bodies.push_back(new_graph(&graph));
  request.phGraph_out = node.bodies.data();
  return node;
}

CUgraphNode_st& add(CUgraph_st& graph, CUgraphNodeParams& parameters, Dependencies dependencies) {
  switch (parameters.type) {
    case CU_GRAPH_NODE_TYPE_CONDITIONAL: return add_conditional(graph, parameters.conditional, std::move(dependencies));
    case CU_GRAPH_NODE_TYPE_GRAPH: {
      CUgraph child = embed(parameters.graph, graph);
      CUgraphNode_st& node = add_node(graph, ChildGraph{}, std::move(dependencies));
      node.bodies = {child};
      return node;
    }
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC: {
      const Allocate action = allocation_in(graph, std::bit_cast<CUDA_MEM_ALLOC_NODE_PARAMS>(parameters.alloc));
      parameters.alloc.dptr = action.allocation->parameters.dptr;
      return add_node(graph, action, std::move(dependencies));
    }
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
      return add_node(graph, free_in(graph, parameters.free.dptr), std::move(dependencies));
    default: {
      Action action = action_in(parameters);
      check_new(action);
      return add_node(graph, std::move(action), std::move(dependencies));
    }
  }
}

KernelLaunch& launch_with_attribute(CUgraphNode node, CUkernelNodeAttrID attribute) {
  switch (attribute) {
    case CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW:
    case CU_LAUNCH_ATTRIBUTE_COOPERATIVE:
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
    case CU_LAUNCH_ATTRIBUTE_PRIORITY:
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP:
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN:
    case CU_LAUNCH_ATTRIBUTE_PREFERRED_CLUSTER_DIMENSION:
    case CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE:
    case CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
    case CU_LAUNCH_ATTRIBUTE_NVLINK_UTIL_CENTRIC_SCHEDULING: return as<KernelLaunch>(node_of(node).action);
    default: throw ApiError{CUDA_ERROR_INVALID_VALUE};
  }
}

}  // namespace

Action changed(const Action& action, const CUgraphNodeParams& parameters) {
  require(parameters.type == type_of(action));
  if (is<Allocate, Free, Conditional>(action))
    refuse(CUDA_ERROR_NOT_SUPPORTED, "the parameters of memory nodes and conditional nodes cannot be changed");
  if (is<ChildGraph>(action)) return action;
  Action result = action_in(parameters);
  if (is<KernelLaunch>(action)) as<KernelLaunch>(result).attributes = std::get<KernelLaunch>(action).attributes;
  check_action(result);
  return result;
}

}  // namespace ptxrun::dropin

using namespace ptxrun::dropin;

CUresult cuGraphAddNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, const CUgraphEdgeData* data,
                        size_t count, CUgraphNodeParams* parameters) {
  return after_init([&] {
    require(node != nullptr && parameters != nullptr);
    Dependencies dependencies = dependencies_in(graph_of(graph), after, data, count);
    for (const Dependency& each : dependencies) check_edge(each, parameters->type);
    *node = &add(*graph, *parameters, std::move(dependencies));
    if (parameters->type == CU_GRAPH_NODE_TYPE_BATCH_MEM_OP) (*node)->context = parameters->memOp.ctx;
  });
}

CUresult cuGraphNodeSetParams(CUgraphNode node, CUgraphNodeParams* parameters) {
  return after_init([&] {
    // Copied into place, so that the pointers to a kernel's arguments that the program was lent stay good.
    const Action action = changed(node_of(node).action, required(parameters));
    node->action = action;
    if (is<MemoryOperations>(action)) node->context = parameters->memOp.ctx;
    if (is<ChildGraph>(action)) destroy(*std::exchange(node->bodies.front(), embed(parameters->graph, *node->graph)));
  });
}

CUresult cuGraphKernelNodeGetAttribute(CUgraphNode node, CUkernelNodeAttrID attribute, CUkernelNodeAttrValue* value) {
  return after_init([&] { give(value, launch_with_attribute(node, attribute).attribute(attribute)); });
}

CUresult cuGraphKernelNodeSetAttribute(CUgraphNode node, CUkernelNodeAttrID attribute,
                                       const CUkernelNodeAttrValue* value) {
  return after_init([&] {
    KernelLaunch launch = launch_with_attribute(node, attribute);
    CUlaunchAttribute setting{attribute, {}, required(value)};
    CUlaunchConfig config{};
    config.attrs = &setting;
    config.numAttrs = 1;
    launch.attributes[attribute] = attributes_of(config).at(attribute);
    check_new(launch);
    as<KernelLaunch>(node->action).attributes = launch.attributes;
  });
}

CUresult cuGraphKernelNodeCopyAttributes(CUgraphNode to, CUgraphNode from) {
  return after_init(
      [&] { as<KernelLaunch>(node_of(to).action).attributes = as<KernelLaunch>(node_of(from).action).attributes; });
}

CUresult cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS* parameters) {
  return after_init([&] {
    auto& [function, grid, block, shared_bytes, arguments, attributes, site] = as<KernelLaunch>(node_of(node).action);
    node->argument_pointers.clear();
    for (ptxrun::Bytes& argument : arguments) node->argument_pointers.push_back(argument.data());
    required(parameters) = {function.get(),
                            grid.x,
                            grid.y,
                            grid.z,
                            block.x,
                            block.y,
                            block.z,
                            shared_bytes,
                            node->argument_pointers.data(),
                            nullptr,
                            function->in_library,
                            function->module->context};
  });
}
