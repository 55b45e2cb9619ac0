// The textures that the Driver API's structures describe. These throw BadInput, or CannotRunHere for a format that is
// not implemented.
#pragma once

#include <cuda.h>
#include <fmt/format.h>

#include <algorithm>

#include "dropin/capped.h"
#include "interp/texture/texture.h"
#include "support/errors.h"

namespace ptxrun::dropin {

/// An image with no size yet.
inline texture::Image image_of(CUarray_format format, unsigned channels) {
  if (const std::optional<texture::Image> image = texture::image_of_driver_format(format, channels)) return *image;
  if (format < CU_AD_FORMAT_UNORM_INT_101010_2) throw BadInput("there is no such format of texel");
  throw CannotRunHere(fmt::format("array format {:#x} with {} channels is not implemented", +format, channels));
}

/// The first level of an array.
inline texture::Image image_of(const CUDA_ARRAY3D_DESCRIPTOR& shape) {
  texture::Image image = image_of(shape.Format, shape.NumChannels);
  const bool is_layered = (shape.Flags & CUDA_ARRAY3D_LAYERED) != 0;
  image.is_cube = (shape.Flags & CUDA_ARRAY3D_CUBEMAP) != 0;
  image.size = {capped(shape.Width), capped(shape.Height), is_layered || image.is_cube ? 0 : capped(shape.Depth)};
  const uint32_t faces = image.is_cube ? texture::kCubeFaces : 1;
  if (is_layered ? shape.Depth == 0 || shape.Depth % faces != 0 : image.is_cube && shape.Depth != faces)
    throw BadInput("the depth of a layered array or a cube counts its planes, and a cube has 6");
  if (is_layered) image.layers = capped(shape.Depth / faces);
  return image;
}

/// For a resource that is no array.
inline void set_memory_to_allocation(texture::Descriptor& descriptor, const CUDA_RESOURCE_DESC& resource) {
  texture::Image& image = descriptor.image;
  if (resource.resType == CU_RESOURCE_TYPE_LINEAR) {
    const auto& linear = resource.res.linear;
    image = image_of(linear.format, linear.numChannels);
    image.memory = texture::Image::Memory::kLinear;
    image.size[0] = capped(linear.sizeInBytes / std::max(image.texel_bytes(), 1U));
    descriptor.address = linear.devPtr;
  } else if (resource.resType == CU_RESOURCE_TYPE_PITCH2D) {
    const auto& pitched = resource.res.pitch2D;
    image = image_of(pitched.format, pitched.numChannels);
    image.memory = texture::Image::Memory::kPitched;
    image.size = {capped(pitched.width), capped(pitched.height), 0};
    image.pitch = pitched.pitchInBytes;
    descriptor.address = pitched.devPtr;
  } else {
    throw BadInput("there is no such type of resource");
  }
}

/// The descriptor must have its image.
inline void set_sampler(texture::Descriptor& descriptor, const CUDA_TEXTURE_DESC& given) {
  const auto has = [&](unsigned flag) { return (given.flags & flag) != 0; };
  if (given.filterMode > CU_TR_FILTER_MODE_LINEAR || given.flags >= 2 * CU_TRSF_SEAMLESS_CUBEMAP)
    throw BadInput("a texture's filter or flags are unknown");
  texture::Sampler& sampler = descriptor.sampler;
  for (size_t axis = 0; axis < sampler.address.size(); ++axis) {
    if (given.addressMode[axis] > CU_TR_ADDRESS_MODE_BORDER) throw BadInput("there is no such address mode");
    sampler.address[axis] = static_cast<texture::AddressMode>(given.addressMode[axis]);
  }
  descriptor.image.is_normalized |= descriptor.image.element.is_narrow_integer() && !has(CU_TRSF_READ_AS_INTEGER);
  sampler.normalized_coordinates = has(CU_TRSF_NORMALIZED_COORDINATES);
  sampler.linear = given.filterMode == CU_TR_FILTER_MODE_LINEAR;
  sampler.linear_between_levels = given.mipmapFilterMode == CU_TR_FILTER_MODE_LINEAR;
  sampler.srgb = has(CU_TRSF_SRGB);
  sampler.seamless = has(CU_TRSF_SEAMLESS_CUBEMAP);
  sampler.anisotropy = given.maxAnisotropy;
  sampler.bias = given.mipmapLevelBias;
  sampler.min_level = given.minMipmapLevelClamp;
  sampler.max_level = given.maxMipmapLevelClamp;
  std::memcpy(sampler.border.data(), given.borderColor, sizeof given.borderColor);
}

}  // namespace ptxrun::dropin
