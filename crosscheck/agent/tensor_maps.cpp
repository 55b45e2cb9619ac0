#include "crosscheck/agent/tensor_maps.h"

#include <algorithm>

namespace ptxrun::agent {

void TensorMaps::add(Bits bits, const isa::TensorMap& map) {
  const std::scoped_lock lock(mutex_);
  maps_[load_as<isa::TensorMap::Encoded>(bits.data())] = map;
}

std::optional<isa::TensorMap> TensorMaps::find(Bits bits) {
  const std::scoped_lock lock(mutex_);
  auto key = load_as<isa::TensorMap::Encoded>(bits.data());
  if (const auto exact = maps_.find(key); exact != maps_.end()) return exact->second;
  // CUTLASS and Triton clear one bit after encoding, to work around some drivers.
  for (std::byte& each : key) {
    for (unsigned bit = 0; bit < 8; ++bit) {
      const std::byte before = std::exchange(each, each | std::byte{1} << bit);
      if (const auto near = maps_.find(key); near != maps_.end()) return near->second;
      each = before;
    }
  }
  return std::nullopt;
}

}  // namespace ptxrun::agent
