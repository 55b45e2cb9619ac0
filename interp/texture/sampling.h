// What tex and tld4 return. These need the host's floating point in its default environment.
#pragma once

#include "interp/texture/texture.h"

namespace ptxrun::texture {

/// What an instruction expects of an image. A lookup in any other kind of image returns zeros.
enum class Geometry : uint8_t { kLine, kPlane, kVolume, kCube };

/// Only linear memory and layered images are lines: any other image with one axis is a plane one texel high.
Geometry geometry_of(const Image& image);

template <class Coordinate>
struct Lookup {
  Geometry geometry = Geometry::kPlane;
  uint32_t layer = 0;
  std::array<Coordinate, 3> coordinates = {};
  std::array<int32_t, 3> offsets = {};
};

/// A descriptor, and the `image.bytes()` that it describes.
struct Texture {
  Descriptor descriptor;
  std::byte* texels = nullptr;
};

/// Looks up float coordinates, at a level of detail from level_of_detail.h.
Texel sample(const Texture& texture, const Lookup<float>& lookup, int32_t detail);
/// One channel of each of the four texels that linear filtering would blend.
Texel gather(const Texture& texture, const Lookup<float>& lookup, uint32_t channel);
/// Looks up integer coordinates, with no sampler. Outside the image it is zero, but with a level it clamps.
Texel fetch(const Texture& texture, const Lookup<int32_t>& lookup, std::optional<uint32_t> level);

}  // namespace ptxrun::texture
