#include "interp/launch/launch.h"

#include <fmt/format.h>

#include <algorithm>

#include "support/errors.h"

namespace ptxrun {

void TensorMapArgument::add_to(StableHash& hash) const {
  hash.add(buffer);
  hash.add(map.encode());
}

void TextureArgument::add_to(StableHash& hash) const {
  const auto add = [&](auto... numbers) { (hash.add(static_cast<uint64_t>(numbers)), ...); };
  const auto add_bytes = [&](const auto&... values) { (hash.add(bytes_holding(values)), ...); };
  const texture::Image& image = descriptor.image;
  const texture::Sampler& sampler = descriptor.sampler;
  add(buffer, is_surface(), texture::driver_format(image, true), image.channels, image.memory, image.layers,
      image.is_cube, image.levels, image.pitch);
  add(sampler.normalized_coordinates, sampler.linear, sampler.linear_between_levels, sampler.srgb, sampler.seamless,
      sampler.anisotropy);
  add_bytes(image.size, sampler.address, sampler.bias, sampler.min_level, sampler.max_level, sampler.border);
  if (descriptor.address != 0) add(descriptor.address);
}

std::vector<Bytes> Launch::argument_bytes(std::span<const uint64_t> addresses,
                                          const std::function<Bytes(const DeviceObject&)>& make) const {
  std::vector<Bytes> all;
  all.reserve(arguments.size());
  for (const Argument& argument : arguments) {
    Bytes& bytes = all.emplace_back(argument.bytes);
    for (const auto& [offset, buffer, addend] : argument.pointers)
      store_as(&bytes[offset], addresses[buffer] + static_cast<uint64_t>(addend));
    for (const auto& [offset, object] : argument.objects) std::ranges::copy(make(object), &bytes[offset]);
  }
  return all;
}

size_t buffer_named(const Launch& launch, std::string_view name) {
  constexpr size_t kMostNamesListed = 20;
  const auto found = std::ranges::find(launch.buffers, name, &Buffer::name);
  if (found != launch.buffers.end()) return static_cast<size_t>(found - launch.buffers.begin());
  std::string names;
  for (const Buffer& buffer : std::span(launch.buffers).first(std::min(launch.buffers.size(), kMostNamesListed)))
    names += (names.empty() ? "; the buffers are: " : ", ") + buffer.name;
  if (launch.buffers.size() > kMostNamesListed) names += ", ...";
  throw BadInput(fmt::format("there is no buffer named '{}'{}", name, names));
}

}  // namespace ptxrun
