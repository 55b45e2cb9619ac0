#include "gpu/driver_textures.h"

namespace ptxrun {
namespace {

using texture::Image;

/// A texture's sampler says whether its integers are normalized. A surface has only its format to say so.
CUarray_format format_of(const TextureArgument& argument) {
  return static_cast<CUarray_format>(texture::driver_format(argument.descriptor.image, argument.is_surface()));
}

/// Describes the copy of one whole mipmap level, packed on the host. The caller sets the source and the destination.
CUDA_MEMCPY3D copy_of(const Image& image, uint32_t level) {
  CUDA_MEMCPY3D copy{};
  copy.WidthInBytes = copy.srcPitch = copy.dstPitch = image.row_bytes(level);
  copy.Height = copy.srcHeight = copy.dstHeight = image.extent(level)[1];
  copy.Depth = image.extent(level)[2];
  return copy;
}

}  // namespace

CUDA_MEMCPY3D download_of(CUarray array, const Image& image, uint32_t level, std::byte* to) {
  CUDA_MEMCPY3D copy = copy_of(image, level);
  copy.srcMemoryType = CU_MEMORYTYPE_ARRAY;
  copy.srcArray = array;
  copy.dstMemoryType = CU_MEMORYTYPE_HOST;
  copy.dstHost = to;
  return copy;
}

CUDA_ARRAY3D_DESCRIPTOR shape_of(const TextureArgument& argument) {
  const Image& image = argument.descriptor.image;
  const unsigned flags = (image.layers != 0 ? CUDA_ARRAY3D_LAYERED : 0U) | (image.is_cube ? CUDA_ARRAY3D_CUBEMAP : 0U) |
                         (argument.is_surface() ? CUDA_ARRAY3D_SURFACE_LDST : 0U);
  const uint32_t depth = image.layers != 0 || image.is_cube ? image.extent(0)[2] : image.size[2];
  return {image.size[0], image.size[1], depth, format_of(argument), image.channels, flags};
}

CUDA_TEXTURE_DESC sampler_of(const texture::Descriptor& texture) {
  const texture::Sampler& sampler = texture.sampler;
  const auto filter = [](bool linear) { return linear ? CU_TR_FILTER_MODE_LINEAR : CU_TR_FILTER_MODE_POINT; };
  CUDA_TEXTURE_DESC described{};
  for (size_t axis = 0; axis < sampler.address.size(); ++axis)
    described.addressMode[axis] = static_cast<CUaddress_mode>(sampler.address[axis]);
  described.filterMode = filter(sampler.linear);
  described.flags = (texture.image.is_normalized ? 0U : CU_TRSF_READ_AS_INTEGER) |
                    (sampler.normalized_coordinates ? CU_TRSF_NORMALIZED_COORDINATES : 0U) |
                    (sampler.srgb ? CU_TRSF_SRGB : 0U) | (sampler.seamless ? CU_TRSF_SEAMLESS_CUBEMAP : 0U);
  described.maxAnisotropy = sampler.anisotropy;
  described.mipmapFilterMode = filter(sampler.linear_between_levels);
  described.mipmapLevelBias = sampler.bias;
  described.minMipmapLevelClamp = sampler.min_level;
  described.maxMipmapLevelClamp = sampler.max_level;
  std::memcpy(described.borderColor, sampler.border.data(), sizeof described.borderColor);
  return described;
}

void DriverTextures::upload(CUarray array, const TextureArgument& argument, uint32_t level) const {
  const Image& image = argument.descriptor.image;
  CUDA_MEMCPY3D copy = copy_of(image, level);
  copy.srcMemoryType = CU_MEMORYTYPE_HOST;
  copy.srcHost = &launch_.buffers[argument.buffer].data[image.level_offset(level)];
  copy.dstMemoryType = CU_MEMORYTYPE_ARRAY;
  copy.dstArray = array;
  PTXRUN_CALL(cuMemcpy3D, &copy);
}

DriverTextures::Texture& DriverTextures::make_resource(const TextureArgument& argument) {
  const Image& image = argument.descriptor.image;
  const CUDA_ARRAY3D_DESCRIPTOR shape = shape_of(argument);
  const uint64_t address = addresses_[argument.buffer] + argument.descriptor.address;
  CUDA_RESOURCE_DESC resource{};
  if (image.memory == Image::Memory::kLinear) {
    resource.resType = CU_RESOURCE_TYPE_LINEAR;
    resource.res.linear = {address, shape.Format, image.channels, image.bytes()};
  } else if (image.memory == Image::Memory::kPitched) {
    resource.resType = CU_RESOURCE_TYPE_PITCH2D;
    resource.res.pitch2D = {address, shape.Format, image.channels, shape.Width, shape.Height, image.pitch};
  } else if (image.levels == 0) {
    resource.resType = CU_RESOURCE_TYPE_ARRAY;
    PTXRUN_CALL(cuArray3DCreate, &resource.res.array.hArray, &shape);
    upload(resource.res.array.hArray, argument, 0);
  } else {
    resource.resType = CU_RESOURCE_TYPE_MIPMAPPED_ARRAY;
    PTXRUN_CALL(cuMipmappedArrayCreate, &resource.res.mipmap.hMipmappedArray, &shape, image.levels);
    for (uint32_t level = 0; level < image.levels; ++level) {
      CUarray array = nullptr;
      PTXRUN_CALL(cuMipmappedArrayGetLevel, &array, resource.res.mipmap.hMipmappedArray, level);
      upload(array, argument, level);
    }
  }
  return textures_.emplace_back(Texture{argument, resource, std::nullopt});
}

uint64_t DriverTextures::make(const TextureArgument& argument) {
  Texture& created = make_resource(argument);
  CUtexObject handle = 0;
  if (argument.is_surface()) {
    PTXRUN_CALL(cuSurfObjectCreate, &handle, &created.resource);
  } else {
    const CUDA_TEXTURE_DESC sampler = sampler_of(argument.descriptor);
    PTXRUN_CALL(cuTexObjectCreate, &handle, &created.resource, &sampler, nullptr);
  }
  created.handle = handle;
  return handle;
}

void DriverTextures::bind(CUmodule module, const Binding& binding) {
  const Texture& created = make_resource(binding.texture);
  if (binding.texture.is_surface()) {
    CUsurfref reference = nullptr;
    PTXRUN_CALL(cuModuleGetSurfRef, &reference, module, binding.name.c_str());
    PTXRUN_CALL(cuSurfRefSetArray, reference, created.resource.res.array.hArray, 0U);
  } else {
    CUtexref reference = nullptr;
    PTXRUN_CALL(cuModuleGetTexRef, &reference, module, binding.name.c_str());
    bind_texture(reference, created);
  }
}

void DriverTextures::bind_texture(CUtexref reference, const Texture& created) const {
  const CUDA_ARRAY3D_DESCRIPTOR shape = shape_of(created.argument);
  const auto& where = created.resource.res;
  if (created.resource.resType == CU_RESOURCE_TYPE_LINEAR) {
    size_t offset = 0;
    PTXRUN_CALL(cuTexRefSetAddress, &offset, reference, where.linear.devPtr, where.linear.sizeInBytes);
  } else if (created.resource.resType == CU_RESOURCE_TYPE_PITCH2D) {
    const CUDA_ARRAY_DESCRIPTOR plane{shape.Width, shape.Height, shape.Format, shape.NumChannels};
    PTXRUN_CALL(cuTexRefSetAddress2D, reference, &plane, where.pitch2D.devPtr, where.pitch2D.pitchInBytes);
  } else if (created.resource.resType == CU_RESOURCE_TYPE_ARRAY) {
    PTXRUN_CALL(cuTexRefSetArray, reference, where.array.hArray, unsigned{CU_TRSA_OVERRIDE_FORMAT});
  } else {
    PTXRUN_CALL(cuTexRefSetMipmappedArray, reference, where.mipmap.hMipmappedArray, unsigned{CU_TRSA_OVERRIDE_FORMAT});
  }
  PTXRUN_CALL(cuTexRefSetFormat, reference, shape.Format, static_cast<int>(shape.NumChannels));

  CUDA_TEXTURE_DESC sampler = sampler_of(created.argument.descriptor);
  for (int axis = 0; axis < 3; ++axis) PTXRUN_CALL(cuTexRefSetAddressMode, reference, axis, sampler.addressMode[axis]);
  PTXRUN_CALL(cuTexRefSetFilterMode, reference, sampler.filterMode);
  PTXRUN_CALL(cuTexRefSetFlags, reference, sampler.flags);
  PTXRUN_CALL(cuTexRefSetMaxAnisotropy, reference, sampler.maxAnisotropy);
  PTXRUN_CALL(cuTexRefSetMipmapFilterMode, reference, sampler.mipmapFilterMode);
  PTXRUN_CALL(cuTexRefSetMipmapLevelBias, reference, sampler.mipmapLevelBias);
  PTXRUN_CALL(cuTexRefSetMipmapLevelClamp, reference, sampler.minMipmapLevelClamp, sampler.maxMipmapLevelClamp);
  PTXRUN_CALL(cuTexRefSetBorderColor, reference, sampler.borderColor);
}

void DriverTextures::download(std::vector<Bytes>& results) const {
  for (const Texture& created : textures_) {
    if (!created.argument.is_surface()) continue;
    const CUDA_MEMCPY3D copy = download_of(created.resource.res.array.hArray, created.argument.descriptor.image, 0,
                                           results[created.argument.buffer].data());
    PTXRUN_CALL(cuMemcpy3D, &copy);
  }
}

void DriverTextures::release() {
  for (const auto& [argument, resource, handle] : textures_) {
    if (handle && argument.is_surface()) PTXRUN_CALL(cuSurfObjectDestroy, *handle);
    if (handle && !argument.is_surface()) PTXRUN_CALL(cuTexObjectDestroy, *handle);
    if (resource.resType == CU_RESOURCE_TYPE_ARRAY) PTXRUN_CALL(cuArrayDestroy, resource.res.array.hArray);
    if (resource.resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY)
      PTXRUN_CALL(cuMipmappedArrayDestroy, resource.res.mipmap.hMipmappedArray);
  }
  textures_.clear();
}

}  // namespace ptxrun
