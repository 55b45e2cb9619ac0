// Texture and surface objects.
#include "dropin/driver/textures.h"

#include "dropin/driver/arrays.h"
#include "dropin/driver/memory.h"
#include "dropin/driver/queues.h"
#include "dropin/texture_calls.h"

using namespace ptxrun;
using namespace ptxrun::dropin;
using texture::Descriptor;
using texture::Image;

namespace {

void set_memory_to_array(Descriptor& descriptor, const CUarray_st& array) {
  descriptor.image = array.image;
  descriptor.address = array.address;
}

void set_memory(Descriptor& descriptor, const CUDA_RESOURCE_DESC& resource) {
  if (resource.resType == CU_RESOURCE_TYPE_ARRAY)
    return set_memory_to_array(descriptor, object_of(resource.res.array.hArray));
  if (resource.resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY)
    return set_memory_to_array(descriptor, object_of(resource.res.mipmap.hMipmappedArray));
  set_memory_to_allocation(descriptor, resource);
  require(descriptor.address != 0);
  if (descriptor.address % Image::kAlignment != 0) throw BadInput("a texture's memory must be aligned to 512 bytes");
}

/// Reads an array's texels in another format of their size, or only some of its levels or layers.
void narrow(Descriptor& descriptor, const CUDA_RESOURCE_VIEW_DESC& part) {
  Image& image = descriptor.image;
  if (image.memory != Image::Memory::kArray) return;
  require(part.format != CU_RES_VIEW_FORMAT_NONE && part.width == image.size[0] && part.height == image.size[1]);
  if (part.format > CU_RES_VIEW_FORMAT_FLOAT_4X32) throw CannotRunHere("block-compressed views are not implemented");
  // Each comes with 1, 2 and 4 channels.
  constexpr std::array kFormats = {CU_AD_FORMAT_UNSIGNED_INT8, CU_AD_FORMAT_SIGNED_INT8,    CU_AD_FORMAT_UNSIGNED_INT16,
                                   CU_AD_FORMAT_SIGNED_INT16,  CU_AD_FORMAT_UNSIGNED_INT32, CU_AD_FORMAT_SIGNED_INT32,
                                   CU_AD_FORMAT_HALF,          CU_AD_FORMAT_FLOAT};
  const unsigned index = part.format - CU_RES_VIEW_FORMAT_UINT_1X8;
  const Image other = image_of(kFormats[index / 3], 1U << index % 3);
  require(other.texel_bytes() == image.texel_bytes());
  image.element = other.element;
  image.channels = other.channels;
  image.is_normalized = false;
  require(part.firstMipmapLevel <= part.lastMipmapLevel && part.lastMipmapLevel < image.level_count());
  require(part.firstLayer <= part.lastLayer && part.lastLayer < std::max(image.extent(0)[2], 1U));
  if (image.layers != 0 && (image.levels != 0 || image.is_cube)) {
    if (part.firstLayer != 0 || part.lastLayer + 1 != image.extent(0)[2])
      throw CannotRunHere("views of some layers of a mipmapped or cube array are not implemented");
  } else if (image.layers != 0) {
    descriptor.address += uint64_t{part.firstLayer} * image.extent(0)[1] * image.row_bytes(0);
    image.layers = part.lastLayer - part.firstLayer + 1;
  }
  if (image.levels == 0) return;
  descriptor.address += image.level_offset(part.firstMipmapLevel);
  const texture::Extent extent = image.extent(part.firstMipmapLevel);
  std::copy_n(extent.begin(), image.axes(), image.size.begin());
  image.levels = part.lastMipmapLevel - part.firstMipmapLevel + 1;
}

Descriptor descriptor_of(const View& view) {
  Descriptor descriptor;
  descriptor.kind = view.sampler ? Descriptor::Kind::kTexture : Descriptor::Kind::kSurface;
  set_memory(descriptor, view.resource);
  if (view.part) narrow(descriptor, *view.part);
  if (view.sampler) set_sampler(descriptor, *view.sampler);
  if (const auto problem = descriptor.image.problem(!view.sampler)) throw BadInput(*problem);
  return descriptor;
}

using Views = std::map<uint64_t, View>;

void create(CUtexObject* handle, View view) {
  require(handle != nullptr && view.resource.flags == 0);
  const Descriptor descriptor = descriptor_of(view);
  if (descriptor.sampler.seamless && !descriptor.image.is_cube) throw BadInput("only a cube can be seamless");
  publish(view);
  view.context = &current_context();
  *handle = view.descriptor->address();
  the<Views>().emplace(*handle, std::move(view));
}

const View& view_of(uint64_t handle, Descriptor::Kind kind) {
  const auto found = the<Views>().find(handle);
  require(found != the<Views>().end() && found->second.sampler.has_value() == (kind == Descriptor::Kind::kTexture));
  return found->second;
}

CUresult destroy(uint64_t handle, Descriptor::Kind kind) {
  return in_context([&] {
    if (handle == 0) return;
    const CUctx_st& context = *view_of(handle, kind).context;
    keep_for_pending_work(context, std::move(the<Views>().at(handle).descriptor));
    the<Views>().erase(handle);
  });
}

}  // namespace

uint64_t ptxrun::dropin::publish(View& view) {
  const Descriptor descriptor = descriptor_of(view);
  if (view.descriptor == nullptr) {
    view.descriptor = std::make_unique<machine::OwnedAllocation>(device_memory(), sizeof descriptor,
                                                                 machine::GlobalMemory::Kind::kReadOnly,
                                                                 view.sampler ? "a texture" : "a surface");
  }
  store_as(view.descriptor->bytes().data(), descriptor);
  return descriptor.reference_to(view.descriptor->address());
}

void ptxrun::dropin::destroy_views_of(const CUctx_st& context) {
  std::erase_if(the<Views>(), [&](const auto& entry) { return entry.second.context == &context; });
}

CUresult cuTexObjectCreate(CUtexObject* handle, const CUDA_RESOURCE_DESC* resource, const CUDA_TEXTURE_DESC* sampler,
                           const CUDA_RESOURCE_VIEW_DESC* part) {
  return in_context([&] {
    create(handle, {required(resource), required(sampler), part != nullptr ? std::optional(*part) : std::nullopt});
  });
}

CUresult cuSurfObjectCreate(CUsurfObject* handle, const CUDA_RESOURCE_DESC* resource) {
  return in_context([&] { create(handle, {required(resource), std::nullopt}); });
}

CUresult cuTexObjectDestroy(CUtexObject handle) { return destroy(handle, Descriptor::Kind::kTexture); }
CUresult cuSurfObjectDestroy(CUsurfObject handle) { return destroy(handle, Descriptor::Kind::kSurface); }

CUresult cuTexObjectGetResourceDesc(CUDA_RESOURCE_DESC* resource, CUtexObject handle) {
  return in_context([&] { give(resource, view_of(handle, Descriptor::Kind::kTexture).resource); });
}

CUresult cuSurfObjectGetResourceDesc(CUDA_RESOURCE_DESC* resource, CUsurfObject handle) {
  return in_context([&] { give(resource, view_of(handle, Descriptor::Kind::kSurface).resource); });
}

CUresult cuTexObjectGetTextureDesc(CUDA_TEXTURE_DESC* sampler, CUtexObject handle) {
  return in_context([&] { give(sampler, view_of(handle, Descriptor::Kind::kTexture).sampler.value()); });
}

CUresult cuTexObjectGetResourceViewDesc(CUDA_RESOURCE_VIEW_DESC* part, CUtexObject handle) {
  return in_context(
      [&] { give(part, view_of(handle, Descriptor::Kind::kTexture).part.value_or(CUDA_RESOURCE_VIEW_DESC())); });
}
