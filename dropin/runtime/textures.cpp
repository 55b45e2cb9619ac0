// Texture and surface objects.
#include <algorithm>

#include "dropin/runtime/call.h"
#include "dropin/runtime/formats.h"
#include "dropin/runtime/release.h"

using namespace ptxrun::runtime;

namespace {

CUDA_RESOURCE_DESC driver_resource(const cudaResourceDesc& resource) {
  CUDA_RESOURCE_DESC result = {
      .resType = as<CUresourcetype>(resource.resType), .res = {.reserved = {}}, .flags = resource.flags};
  switch (resource.resType) {
    case cudaResourceTypeArray: result.res.array = {as<CUarray>(resource.res.array.array)}; return result;
    case cudaResourceTypeMipmappedArray:
      result.res.mipmap = {as<CUmipmappedArray>(resource.res.mipmap.mipmap)};
      return result;
    case cudaResourceTypeLinear: {
      const auto& [address, channels, size] = resource.res.linear;
      const Format format = format_of(channels);
      result.res.linear = {as<CUdeviceptr>(address), format.type, format.channels, size};
      return result;
    }
    case cudaResourceTypePitch2D: {
      const auto& [address, channels, width, height, pitch] = resource.res.pitch2D;
      const Format format = format_of(channels);
      result.res.pitch2D = {as<CUdeviceptr>(address), format.type, format.channels, width, height, pitch};
      return result;
    }
  }
  throw Failure{cudaErrorInvalidValue};
}

cudaChannelFormatDesc channels_in(const CUDA_RESOURCE_DESC& resource) {
  const auto& of = resource.res;
  switch (resource.resType) {
    case CU_RESOURCE_TYPE_ARRAY: return channels_of(format_of(of.array.hArray));
    case CU_RESOURCE_TYPE_MIPMAPPED_ARRAY:
      return channels_of(format_of(ask(cuMipmappedArrayGetLevel, of.mipmap.hMipmappedArray, 0)));
    case CU_RESOURCE_TYPE_LINEAR: return channels_of({of.linear.format, of.linear.numChannels});
    default: return channels_of({of.pitch2D.format, of.pitch2D.numChannels});
  }
}

cudaResourceDesc runtime_resource(const CUDA_RESOURCE_DESC& resource) {
  cudaResourceDesc result = {
      .resType = as<cudaResourceType>(resource.resType), .res = {.reserved = {}}, .flags = resource.flags};
  const auto& of = resource.res;
  switch (resource.resType) {
    case CU_RESOURCE_TYPE_ARRAY: result.res.array = {as<cudaArray_t>(of.array.hArray)}; break;
    case CU_RESOURCE_TYPE_MIPMAPPED_ARRAY:
      result.res.mipmap = {as<cudaMipmappedArray_t>(of.mipmap.hMipmappedArray)};
      break;
    case CU_RESOURCE_TYPE_LINEAR:
      result.res.linear = {as<void*>(of.linear.devPtr), channels_in(resource), of.linear.sizeInBytes};
      break;
    case CU_RESOURCE_TYPE_PITCH2D:
      result.res.pitch2D = {as<void*>(of.pitch2D.devPtr), channels_in(resource), of.pitch2D.width, of.pitch2D.height,
                            of.pitch2D.pitchInBytes};
  }
  return result;
}

bool holds_integers(const cudaChannelFormatDesc& channels) {
  return channels.f == cudaChannelFormatKindSigned || channels.f == cudaChannelFormatKindUnsigned;
}

CUDA_TEXTURE_DESC driver_sampler(const cudaTextureDesc& sampler, const CUDA_RESOURCE_DESC& resource,
                                 const cudaResourceViewDesc* view) {
  const cudaChannelFormatDesc channels = channels_in(resource);
  const bool is_as_stored = sampler.readMode == cudaReadModeElementType;
  const bool is_reinterpreted = view != nullptr && view->format != cudaResViewFormatNone;
  if (!is_reinterpreted) {
    const bool filters = sampler.filterMode == cudaFilterModeLinear && resource.resType != CU_RESOURCE_TYPE_LINEAR;
    require(!(filters && is_as_stored && holds_integers(channels)), cudaErrorInvalidFilterSetting);
    require(is_as_stored || channels.x <= 16, cudaErrorInvalidNormSetting);
  }
  CUDA_TEXTURE_DESC result = {};
  std::ranges::transform(sampler.addressMode, result.addressMode, as<CUaddress_mode, cudaTextureAddressMode>);
  std::ranges::copy(sampler.borderColor, result.borderColor);
  result.filterMode = as<CUfilter_mode>(sampler.filterMode);
  result.mipmapFilterMode = as<CUfilter_mode>(sampler.mipmapFilterMode);
  result.maxAnisotropy = sampler.maxAnisotropy;
  result.mipmapLevelBias = sampler.mipmapLevelBias;
  result.minMipmapLevelClamp = sampler.minMipmapLevelClamp;
  result.maxMipmapLevelClamp = sampler.maxMipmapLevelClamp;
  if (is_as_stored && (holds_integers(channels) || is_reinterpreted)) result.flags |= CU_TRSF_READ_AS_INTEGER;
  if (sampler.normalizedCoords != 0) result.flags |= CU_TRSF_NORMALIZED_COORDINATES;
  if (sampler.sRGB != 0) result.flags |= CU_TRSF_SRGB;
  if (sampler.disableTrilinearOptimization != 0) result.flags |= CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION;
  if (sampler.seamlessCubemap != 0) result.flags |= CU_TRSF_SEAMLESS_CUBEMAP;
  return result;
}

cudaTextureDesc runtime_sampler(const CUDA_TEXTURE_DESC& sampler, const CUDA_RESOURCE_DESC& resource) {
  const auto has = [&](unsigned flag) { return (sampler.flags & flag) != 0; };
  const bool is_as_stored = has(CU_TRSF_READ_AS_INTEGER) || channels_in(resource).f == cudaChannelFormatKindFloat;
  cudaTextureDesc result = {};
  std::ranges::transform(sampler.addressMode, result.addressMode, as<cudaTextureAddressMode, CUaddress_mode>);
  std::ranges::copy(sampler.borderColor, result.borderColor);
  result.filterMode = as<cudaTextureFilterMode>(sampler.filterMode);
  result.mipmapFilterMode = as<cudaTextureFilterMode>(sampler.mipmapFilterMode);
  result.maxAnisotropy = sampler.maxAnisotropy;
  result.mipmapLevelBias = sampler.mipmapLevelBias;
  result.minMipmapLevelClamp = sampler.minMipmapLevelClamp;
  result.maxMipmapLevelClamp = sampler.maxMipmapLevelClamp;
  result.readMode = is_as_stored ? cudaReadModeElementType : cudaReadModeNormalizedFloat;
  result.normalizedCoords = has(CU_TRSF_NORMALIZED_COORDINATES);
  result.sRGB = has(CU_TRSF_SRGB);
  result.disableTrilinearOptimization = has(CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION);
  result.seamlessCubemap = has(CU_TRSF_SEAMLESS_CUBEMAP);
  return result;
}

}  // namespace

cudaError_t cudaCreateTextureObject(cudaTextureObject_t* texture, const cudaResourceDesc* resource,
                                    const cudaTextureDesc* sampler, const cudaResourceViewDesc* view) {
  return call([&] {
    const CUDA_RESOURCE_DESC memory = driver_resource(load_structure(resource));
    cudaResourceViewDesc whole_view = {};
    if (view != nullptr) view = &(whole_view = load_structure(view));
    const CUDA_TEXTURE_DESC sampling = driver_sampler(required(sampler), memory, view);
    driver(cuTexObjectCreate, texture, &memory, &sampling, view);
  });
}

cudaError_t cudaCreateSurfaceObject(cudaSurfaceObject_t* surface, const cudaResourceDesc* resource) {
  return call([&] {
    const CUDA_RESOURCE_DESC memory = driver_resource(load_structure(resource));
    driver(cuSurfObjectCreate, surface, &memory);
  });
}

cudaError_t cudaDestroyTextureObject(cudaTextureObject_t texture) { return release(cuTexObjectDestroy, texture); }

cudaError_t cudaDestroySurfaceObject(cudaSurfaceObject_t surface) { return release(cuSurfObjectDestroy, surface); }

cudaError_t cudaGetTextureObjectResourceDesc(cudaResourceDesc* resource, cudaTextureObject_t texture) {
  return call([&] { store_structure(resource, runtime_resource(ask(cuTexObjectGetResourceDesc, texture))); });
}

cudaError_t cudaGetSurfaceObjectResourceDesc(cudaResourceDesc* resource, cudaSurfaceObject_t surface) {
  return call([&] { store_structure(resource, runtime_resource(ask(cuSurfObjectGetResourceDesc, surface))); });
}

cudaError_t cudaGetTextureObjectTextureDesc(cudaTextureDesc* sampler, cudaTextureObject_t texture) {
  return call([&] {
    required(sampler) =
        runtime_sampler(ask(cuTexObjectGetTextureDesc, texture), ask(cuTexObjectGetResourceDesc, texture));
  });
}

cudaError_t cudaGetTextureObjectResourceViewDesc(cudaResourceViewDesc* view, cudaTextureObject_t texture) {
  return call([&] { store_structure(view, as<cudaResourceViewDesc>(ask(cuTexObjectGetResourceViewDesc, texture))); });
}

cudaError_t cudaDeviceGetTexture1DLinearMaxWidth(size_t* width, const cudaChannelFormatDesc* channels, int device) {
  return call<Needs::kDriver>([&] {
    const Format format = format_of(required(channels));
    driver(cuDeviceGetTexture1DLinearMaxWidth, width, format.type, format.channels, device);
  });
}
