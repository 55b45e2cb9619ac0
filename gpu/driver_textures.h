#pragma once

#include "gpu/driver_library.h"
#include "interp/launch/launch.h"

namespace ptxrun {

/// The copy of one level of an image, which is in `array`, to packed texels on the host.
CUDA_MEMCPY3D download_of(CUarray array, const texture::Image& image, uint32_t level, std::byte* to);

// How the Driver API describes a texture or a surface.
CUDA_ARRAY3D_DESCRIPTOR shape_of(const TextureArgument& argument);
CUDA_TEXTURE_DESC sampler_of(const texture::Descriptor& texture);

/// One launch's textures and surfaces, on a driver's device. Its functions throw CallFailed.
class DriverTextures : DriverLibrary {
 public:
  DriverTextures(DriverLibrary driver, const Launch& launch, std::vector<uint64_t> buffer_addresses)
      : DriverLibrary(driver), launch_(launch), addresses_(std::move(buffer_addresses)) {}

  /// Creates a texture or surface object, and returns its handle.
  uint64_t make(const TextureArgument& argument);
  void bind(CUmodule module, const Binding& binding);
  /// Copies each surface to its buffer among `results`.
  void download(std::vector<Bytes>& results) const;
  void release();

 private:
  struct Texture {
    TextureArgument argument;
    CUDA_RESOURCE_DESC resource;
    std::optional<uint64_t> handle;
  };

  Texture& make_resource(const TextureArgument& argument);
  void upload(CUarray array, const TextureArgument& argument, uint32_t level) const;
  void bind_texture(CUtexref reference, const Texture& created) const;

  const Launch& launch_;
  std::vector<uint64_t> addresses_;
  std::vector<Texture> textures_;
};

}  // namespace ptxrun
