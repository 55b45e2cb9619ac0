// Which bytes of a tensor a copy covers, and where each lies in shared memory.
#pragma once

#include <functional>

#include "interp/isa/tensor_map.h"

namespace ptxrun::ops {

struct TensorRequest {
  isa::TensorMap::ByAxis<int64_t> coordinates = {};
  isa::TensorMap::ByAxis<int64_t> offsets = {};  ///< For im2col, on the image's axes.
  uint32_t shared_address = 0;
  bool is_store = false;
};

/// Up to 16 bytes that lie together on both sides.
struct TensorPiece {
  uint32_t shared_address;
  std::optional<uint64_t> global_address;  ///< Nothing outside the tensor.
  uint32_t size;
};

/// Why the hardware would refuse this copy.
std::optional<std::string> problem_with(const isa::TensorMap& map, const TensorRequest& request);

void walk_tensor(const isa::TensorMap& map, const TensorRequest& request,
                 const std::function<void(const TensorPiece&)>& visit);

}  // namespace ptxrun::ops
