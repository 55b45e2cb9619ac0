// A graph in Graphviz's language.
#include <fmt/format.h>

#include <fstream>

#include "dropin/driver/graphs/allocations.h"
#include "dropin/driver/modules.h"

using namespace ptxrun::dropin;

namespace {

const char* name_of(const Action& action) {
  constexpr std::array<const char*, std::variant_size_v<Action>> kNames = {
      "EMPTY", "KERNEL",     "MEMCPY",       "MEMSET",    "HOST",     "BATCH_MEM_OP",
      "GRAPH", "EVENT_WAIT", "EVENT_RECORD", "MEM_ALLOC", "MEM_FREE", "CONDITIONAL"};
  return kNames[action.index()];
}

std::string details_of(const KernelLaunch& launch) {
  return fmt::format("<<<{}, {}, {}>>>", coordinates(launch.grid), coordinates(launch.block), launch.shared_bytes);
}
std::string details_of(const Copy& copy) {
  return fmt::format("{} x {} x {} bytes", copy.shape.WidthInBytes, copy.shape.Height, copy.shape.Depth);
}
std::string details_of(const Memset& fill) {
  return fmt::format("{} x {} of {:#x} at {:#x}", fill.width, fill.height, fill.value, fill.dst);
}
std::string details_of(const HostCall& call) {
  return fmt::format("{}({})", reinterpret_cast<void*>(call.fn), call.userData);
}
std::string details_of(const MemoryOperations& operations) { return fmt::format("{} operations", operations.size()); }
std::string details_of(const EventWait& wait) { return fmt::format("{}", fmt::ptr(wait.event.get())); }
std::string details_of(const EventRecord& record) { return fmt::format("{}", fmt::ptr(record.event.get())); }
std::string details_of(const Allocate& action) {
  return fmt::format("{} bytes at {:#x}", action.allocation->parameters.bytesize, action.allocation->parameters.dptr);
}
std::string details_of(const Free& action) { return fmt::format("{:#x}", action.allocation->parameters.dptr); }
std::string details_of(const Conditional& conditional) { return std::array{"IF", "WHILE", "SWITCH"}[conditional.type]; }

std::string label_of(const CUgraphNode_st& node, unsigned flags) {
  const auto asks_for = [&](unsigned flag) { return (flags & (flag | CU_GRAPH_DEBUG_DOT_FLAGS_VERBOSE)) != 0; };
  std::string label = name_of(node.action);
  // A name in PTX has nothing that would need quoting.
  if (const auto* launch = std::get_if<KernelLaunch>(&node.action)) label += "\\n" + launch->function->name;
  const auto add = [&]<class Kind>(const Kind* action, unsigned flag) {
    if (action != nullptr && asks_for(flag)) label += "\\n" + details_of(*action);
  };
  add(std::get_if<KernelLaunch>(&node.action), CU_GRAPH_DEBUG_DOT_FLAGS_KERNEL_NODE_PARAMS);
  add(std::get_if<Copy>(&node.action), CU_GRAPH_DEBUG_DOT_FLAGS_MEMCPY_NODE_PARAMS);
  add(std::get_if<Memset>(&node.action), CU_GRAPH_DEBUG_DOT_FLAGS_MEMSET_NODE_PARAMS);
  add(std::get_if<HostCall>(&node.action), CU_GRAPH_DEBUG_DOT_FLAGS_HOST_NODE_PARAMS);
  add(std::get_if<MemoryOperations>(&node.action), CU_GRAPH_DEBUG_DOT_FLAGS_BATCH_MEM_OP_NODE_PARAMS);
  add(std::get_if<EventWait>(&node.action), CU_GRAPH_DEBUG_DOT_FLAGS_EVENT_NODE_PARAMS);
  add(std::get_if<EventRecord>(&node.action), CU_GRAPH_DEBUG_DOT_FLAGS_EVENT_NODE_PARAMS);
  add(std::get_if<Allocate>(&node.action), CU_GRAPH_DEBUG_DOT_FLAGS_MEM_ALLOC_NODE_PARAMS);
  add(std::get_if<Free>(&node.action), CU_GRAPH_DEBUG_DOT_FLAGS_MEM_FREE_NODE_PARAMS);
  add(std::get_if<Conditional>(&node.action), CU_GRAPH_DEBUG_DOT_FLAGS_CONDITIONAL_NODE_PARAMS);
  if (asks_for(CU_GRAPH_DEBUG_DOT_FLAGS_HANDLES)) label += fmt::format("\\nhandle {}", fmt::ptr(&node));
  return label;
}

void print(std::ostream& out, const CUgraph_st& graph, unsigned flags) {
  out << fmt::format("subgraph cluster_{0} {{\nlabel=\"graph_{0}\";\n", graph.id);
  for (CUgraphNode node : graph.nodes) {
    std::string label = label_of(*node, flags);
    for (CUgraph body : node->bodies) label += fmt::format("\\ngraph_{}", body->id);
    out << fmt::format("node_{} [shape=box, label=\"{}\"];\n", node->id, label);
    for (const Dependency& each : node->dependencies)
      out << fmt::format("node_{} -> node_{}{};\n", each.node->id, node->id, each.is_plain() ? "" : " [style=dashed]");
  }
  out << "}\n";
  for (CUgraphNode node : graph.nodes) {
    for (CUgraph body : node->bodies) print(out, *body, flags);
  }
}

}  // namespace

CUresult cuGraphDebugDotPrint(CUgraph handle, const char* path, unsigned flags) {
  return after_init([&] {
    const CUgraph_st& graph = graph_of(handle);
    std::ofstream out(&required(path));
    out << "digraph dot {\n";
    print(out, graph, flags);
    if (!(out << "}\n" << std::flush)) refuse(CUDA_ERROR_OPERATING_SYSTEM, fmt::format("cannot write {}", path));
  });
}
