#include "dropin/driver/graphs/conditions.h"

#include "dropin/driver/graphs/graph.h"

namespace ptxrun::dropin {
namespace {

using Conditions = std::map<CUgraphConditionalHandle, std::weak_ptr<Condition>>;

std::shared_ptr<Condition> find_condition(CUgraphConditionalHandle handle) {
  const auto found = the<Conditions>().find(handle);
  return found != the<Conditions>().end() ? found->second.lock() : nullptr;
}

}  // namespace

std::shared_ptr<Condition> condition_of(CUgraphConditionalHandle handle) {
  auto condition = find_condition(handle);
  require(condition != nullptr);
  return condition;
}

void set_condition(CUgraphConditionalHandle handle, unsigned value) {
  const auto condition = find_condition(handle);
  if (condition == nullptr)
    refuse(CUDA_ERROR_ILLEGAL_ADDRESS, "cudaGraphSetConditional was given a handle that no graph has");
  condition->value = value;
}

}  // namespace ptxrun::dropin

using namespace ptxrun::dropin;

CUresult cuGraphConditionalHandleCreate(CUgraphConditionalHandle* handle, CUgraph graph, CUcontext context,
                                        unsigned value, unsigned flags) {
  return after_init([&] {
    require(handle != nullptr && flags <= CU_GRAPH_COND_ASSIGN_DEFAULT);
    const auto condition = std::make_shared<Condition>(Condition{&graph_of(graph), &context_of(context)});
    if (flags == CU_GRAPH_COND_ASSIGN_DEFAULT) condition->value_at_launch = value;
    graph->conditions.push_back(condition);
    std::erase_if(the<Conditions>(), [](const auto& entry) { return entry.second.expired(); });
    *handle = new_id();
    the<Conditions>()[*handle] = condition;
  });
}
