#include "launch/launch.h"

#include <algorithm>

namespace ptxrun {

void TensorMapArgument::add_to(StableHash& hash) const {
  hash.add(buffer);
  hash.add(map.encode());
}

std::vector<Bytes> Launch::argument_bytes(std::span<const uint64_t> addresses,
                                          const std::function<Bytes(const DeviceObject&)>& make) const {
  std::vector<Bytes> all;
  all.reserve(arguments.size());
  for (const Argument& argument : arguments) {
    Bytes& bytes = all.emplace_back(argument.with_addresses(addresses));
    for (const auto& [offset, object] : argument.objects) std::ranges::copy(make(object), &bytes[offset]);
  }
  return all;
}

}  // namespace ptxrun
