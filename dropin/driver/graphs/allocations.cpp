#include "dropin/driver/graphs/allocations.h"

#include <algorithm>

#include "dropin/driver/capacity.h"
#include "dropin/driver/order/accesses.h"
#include "dropin/driver/peers.h"
#include "dropin/driver/pools.h"

namespace ptxrun::dropin {
namespace {

using ByAddress = std::map<CUdeviceptr, GraphAllocation*>;

/// A GPU keeps what graphs have freed until it is trimmed. This only counts what it would hold.
struct GraphMemoryUsage {
  uint64_t allocated = 0;
  uint64_t held = 0;
  uint64_t peak_used = 0;
  uint64_t peak_reserved = 0;

  void cover_allocated() {
    held = std::max(held, align_up(allocated, kPoolGranule));
    peak_used = std::max(peak_used, held);
    peak_reserved = std::max(peak_reserved, held);
  }
};

GraphMemoryUsage& usage_on(CUdevice device) { return the<std::map<CUdevice, GraphMemoryUsage>>()[device]; }

uint64_t& high_mark(CUdevice device, CUgraphMem_attribute attribute) {
  require(attribute == CU_GRAPH_MEM_ATTR_USED_MEM_HIGH || attribute == CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH);
  return attribute == CU_GRAPH_MEM_ATTR_USED_MEM_HIGH ? usage_on(device).peak_used : usage_on(device).peak_reserved;
}

GraphAllocation* graph_allocation_at(CUdeviceptr address) {
  const auto after = the<ByAddress>().upper_bound(address);
  if (after == the<ByAddress>().begin()) return nullptr;
  const auto [start, before] = *std::prev(after);
  return address - start < before->parameters.bytesize ? before : nullptr;
}

/// From then on it is a pool's memory to the rest of the driver, and may outlive its graph.
void map(GraphAllocation& allocation) {
  if (allocation.is_mapped) return;
  const CUdeviceptr address = allocation.parameters.dptr;
  const size_t size = allocation.parameters.bytesize;
  const std::shared_ptr<void> room = take_room(size, allocation.device());
  const Pages pages = new_pages(size);
  const auto on_release = [room, pages, kept = allocation.shared_from_this(), size](std::byte*) {
    kept->is_mapped = false;
    usage_on(kept->device()).allocated -= size;
  };
  device_memory().map(address, Pages(pages.get(), on_release), size, machine::GlobalMemory::Kind::kBuffer,
                      "a buffer from a graph");
  const auto rights = std::make_shared<Rights>();
  for (const CUmemAccessDesc& each : allocation.rights) (*rights)[each.location.id] = each.flags;
  (*rights)[allocation.device()] = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
  adopt({.kind = Allocation::Kind::kPooled,
         .address = address,
         .size = size,
         .device = allocation.device(),
         .rights = rights});
  allocation.is_mapped = true;
  usage_on(allocation.device()).allocated += size;
}

void unmap(const GraphAllocation& allocation) {
  if (allocation.is_mapped) release(*allocation_at(allocation.parameters.dptr));
}

void require_top_level(const CUgraph_st& graph) {
  if (graph.parent != nullptr) refuse(CUDA_ERROR_NOT_SUPPORTED, "memory nodes cannot be added to a node's graph");
}

}  // namespace

GraphAllocation::GraphAllocation(const CUgraph_st& graph, const CUDA_MEM_ALLOC_NODE_PARAMS& request)
    : parameters(request), rights(request.accessDescs, request.accessDescs + request.accessDescCount), owner(graph.id) {
  const auto address = device_memory().reserve(request.bytesize, 1);
  require(address.has_value(), CUDA_ERROR_OUT_OF_MEMORY);
  parameters.dptr = *address;
  parameters.accessDescs = rights.data();
  the<ByAddress>()[*address] = this;
}

GraphAllocation::~GraphAllocation() {
  the<ByAddress>().erase(parameters.dptr);
  device_memory().addresses.release(parameters.dptr);
}

Allocate allocation_in(const CUgraph_st& graph, const CUDA_MEM_ALLOC_NODE_PARAMS& request) {
  require_top_level(graph);
  require(request.bytesize > 0 && (request.accessDescs != nullptr || request.accessDescCount == 0));
  require(request.poolProps.allocType == CU_MEM_ALLOCATION_TYPE_PINNED &&
          request.poolProps.handleTypes == CU_MEM_HANDLE_TYPE_NONE);
  check_location(request.poolProps.location, false);
  for (const CUmemAccessDesc& each : std::span(request.accessDescs, request.accessDescCount)) {
    check_location(each.location, false);
    require_link(each.location.id, request.poolProps.location.id, CUDA_ERROR_INVALID_DEVICE);
  }
  require(request.bytesize <= total_memory(), CUDA_ERROR_OUT_OF_MEMORY);
  return {std::make_shared<GraphAllocation>(graph, request)};
}

Free free_in(const CUgraph_st& graph, CUdeviceptr address) {
  require_top_level(graph);
  GraphAllocation* const allocation = graph_allocation_at(address);
  if (allocation == nullptr || allocation->parameters.dptr != address)
    refuse(CUDA_ERROR_INVALID_VALUE, "a graph can free only what a graph allocates");
  std::set<uint64_t>& freed_by = allocation->freed_by;
  if (freed_by.contains(graph.id) || freed_by.contains(allocation->owner) ||
      (graph.id == allocation->owner && !freed_by.empty()))
    refuse(CUDA_ERROR_INVALID_VALUE, "a graph frees this allocation already");
  freed_by.insert(graph.id);
  return {allocation->shared_from_this()};
}

void prepare_for_launch(const GraphAllocations& allocated, const GraphAllocations& freed, bool frees_first) {
  const auto is_live = [](const GraphAllocation* each) { return each->is_mapped && each->awaits_free; };
  if (!frees_first && std::ranges::any_of(allocated, is_live))
    refuse(CUDA_ERROR_INVALID_VALUE, "what the graph allocated at its last launch has not been freed");
  for (GraphAllocation* each : freed) {
    if (!allocated.contains(each) && !is_live(each))
      refuse(CUDA_ERROR_INVALID_VALUE, "the graph frees memory that is not allocated");
  }
  for (GraphAllocation* each : allocated) {
    // Calls may name it as soon as the launch returns, even if the graph has had to wait.
    if (!freed.contains(each)) map(*each);
    each->awaits_free = true;
  }
  for (GraphAllocation* each : freed) each->awaits_free = false;
}

void perform(const Allocate& action) {
  map(*action.allocation);
  device_memory().mark_unwritten(action.allocation->parameters.dptr);
  note_allocation(action.allocation->parameters.dptr);
  usage_on(action.allocation->device()).cover_allocated();
}

void perform(const Free& action) {
  if (action.allocation->is_mapped) note_free(action.allocation->parameters.dptr);
  unmap(*action.allocation);
}

void expect_free(CUdeviceptr address) {
  if (GraphAllocation* const allocation = graph_allocation_at(address)) allocation->awaits_free = false;
}

void with_graph_memory(const std::vector<CUdeviceptr>& addresses, const std::function<void()>& check) {
  const auto take_back = [](const GraphAllocation* allocation) { unmap(*allocation); };
  std::vector<std::unique_ptr<GraphAllocation, decltype(take_back)>> lent;
  for (const CUdeviceptr address : addresses) {
    GraphAllocation* const allocation = graph_allocation_at(address);
    if (allocation != nullptr && !allocation->is_mapped) map(*lent.emplace_back(allocation));
  }
  check();
}

}  // namespace ptxrun::dropin

using namespace ptxrun::dropin;

CUresult cuDeviceGetGraphMemAttribute(CUdevice device, CUgraphMem_attribute attribute, void* value) {
  return on_device(device, [&] {
    const bool is_current =
        attribute == CU_GRAPH_MEM_ATTR_USED_MEM_CURRENT || attribute == CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT;
    give_as<uint64_t>(value, is_current ? usage_on(device).held : high_mark(device, attribute));
  });
}

CUresult cuDeviceSetGraphMemAttribute(CUdevice device, CUgraphMem_attribute attribute, void* value) {
  return on_device(device, [&] {
    require(required(static_cast<uint64_t*>(value)) == 0);
    high_mark(device, attribute) = usage_on(device).held;
  });
}

CUresult cuDeviceGraphMemTrim(CUdevice device) {
  return on_device(device, [&] {
    usage_on(device).held = 0;
    usage_on(device).cover_allocated();
  });
}
