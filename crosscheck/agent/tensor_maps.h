#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "interp/isa/tensor_map.h"

namespace ptxrun::agent {

/// What each tensor map that the program has encoded describes. The driver's bits are opaque.
class TensorMaps {
 public:
  using Bits = std::span<const std::byte, isa::TensorMap::kBytes>;

  void add(Bits bits, const isa::TensorMap& map);
  std::optional<isa::TensorMap> find(Bits bits);

 private:
  std::mutex mutex_;
  std::map<isa::TensorMap::Encoded, isa::TensorMap> maps_;
};

}  // namespace ptxrun::agent
