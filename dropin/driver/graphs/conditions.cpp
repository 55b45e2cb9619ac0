#include "dropin/driver/graphs/conditions.h"

#include <bit>

namespace ptxrun::dropin {

const std::shared_ptr<Condition>& condition_of(CUgraphConditionalHandle handle) {
  return Handles<Condition>::share(std::bit_cast<Condition*>(handle), CUDA_ERROR_INVALID_VALUE);
}

void set_condition(CUgraphConditionalHandle handle, unsigned value) {
  if (!Handles<Condition>::has(std::bit_cast<Condition*>(handle)))
    refuse(CUDA_ERROR_ILLEGAL_ADDRESS, "cudaGraphSetConditional was given a handle that no graph has");
  condition_of(handle)->value = value;
}

}  // namespace ptxrun::dropin
