// The values that conditional nodes test.
#pragma once

#include <optional>

#include "dropin/driver/handles.h"

namespace ptxrun::dropin {

/// Its handle is good for as long as a graph, an executable graph or a launch has it.
struct Condition {
  CUgraph graph = nullptr;
  CUcontext context = nullptr;
  std::optional<unsigned> value_at_launch = {};
  unsigned value = 0;
  bool has_node = false;
};

std::shared_ptr<Condition> condition_of(CUgraphConditionalHandle handle);

/// The device's cudaGraphSetConditional. Refuses a handle that is not one with CUDA_ERROR_ILLEGAL_ADDRESS.
void set_condition(CUgraphConditionalHandle handle, unsigned value);

}  // namespace ptxrun::dropin
