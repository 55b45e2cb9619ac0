// What the nodes of a graph do.
#pragma once

#include "dropin/driver/work.h"

namespace ptxrun::dropin {

struct Condition;
struct GraphAllocation;

struct Empty {};
struct ChildGraph {};
struct EventWait {
  std::shared_ptr<CUevent_st> event;
};
struct EventRecord {
  std::shared_ptr<CUevent_st> event;
};
struct Allocate {
  std::shared_ptr<GraphAllocation> allocation;
};
struct Free {
  std::shared_ptr<GraphAllocation> allocation;
};
struct Conditional {
  std::shared_ptr<Condition> condition;
  CUgraphConditionalNodeType type;
};

using Action = std::variant<Empty, KernelLaunch, Copy, Memset, HostCall, MemoryOperations, ChildGraph, EventWait,
                            EventRecord, Allocate, Free, Conditional>;

CUgraphNodeType type_of(const Action& action);

/// Whether it is any of these.
template <class... Kinds>
bool is(const Action& action) {
  return (std::holds_alternative<Kinds>(action) || ...);
}

/// Refuses an action of another kind.
template <class Kind>
Kind& as(Action& action) {
  return required(std::get_if<Kind>(&action));
}

/// Refuses what could not be done, even with the memory of graphs allocated.
void check_action(const Action& action);
/// What a node would do with other parameters. A kernel keeps its attributes. Refuses the parameters of another type
/// of node, and the types whose parameters are fixed.
Action changed(const Action& action, const CUgraphNodeParams& parameters);

}  // namespace ptxrun::dropin
