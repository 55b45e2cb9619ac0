#include "dropin/driver/graphs/actions.h"

#include "dropin/driver/graphs/allocations.h"

namespace ptxrun::dropin {

CUgraphNodeType type_of(const Action& action) {
  constexpr std::array<CUgraphNodeType, std::variant_size_v<Action>> kTypes = {
      CU_GRAPH_NODE_TYPE_EMPTY,     CU_GRAPH_NODE_TYPE_KERNEL,     CU_GRAPH_NODE_TYPE_MEMCPY,
      CU_GRAPH_NODE_TYPE_MEMSET,    CU_GRAPH_NODE_TYPE_HOST,       CU_GRAPH_NODE_TYPE_BATCH_MEM_OP,
      CU_GRAPH_NODE_TYPE_GRAPH,     CU_GRAPH_NODE_TYPE_WAIT_EVENT, CU_GRAPH_NODE_TYPE_EVENT_RECORD,
      CU_GRAPH_NODE_TYPE_MEM_ALLOC, CU_GRAPH_NODE_TYPE_MEM_FREE,   CU_GRAPH_NODE_TYPE_CONDITIONAL};
  return kTypes[action.index()];
}

void check_action(const Action& action) {
  if (const auto* launch = std::get_if<KernelLaunch>(&action)) check(*launch);
  if (const auto* call = std::get_if<HostCall>(&action)) check(*call);
  if (const auto* fill = std::get_if<Memset>(&action)) with_graph_memory({fill->dst}, [&] { check(*fill); });
  if (const auto* copy = std::get_if<Copy>(&action)) {
    const CUDA_MEMCPY3D& shape = copy->shape;
    with_graph_memory({shape.srcDevice, shape.dstDevice, std::bit_cast<CUdeviceptr>(shape.srcHost),
                       std::bit_cast<CUdeviceptr>(shape.dstHost)},
                      [&] { check(*copy); });
  }
  if (const auto* operations = std::get_if<MemoryOperations>(&action)) {
    std::vector<CUdeviceptr> addresses;
    for (const auto& operation : *operations) addresses.push_back(operation.waitValue.address);
    with_graph_memory(addresses, [&] { check(*operations); });
  }
}

}  // namespace ptxrun::dropin
