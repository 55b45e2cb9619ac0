// Texture and surface objects, and the references that came before them.
#include <algorithm>

#include "dropin/driver/state.h"
#include "support/errors.h"

using namespace ptxrun;
using namespace ptxrun::dropin;
using texture::Descriptor;
using texture::Image;

namespace {

void place_in_array(Descriptor& descriptor, const CUarray_st* array) {
  if (array == nullptr) throw BadInput("the array of a texture or surface does not exist");
  if (descriptor.kind == Descriptor::Kind::kSurface && (array->shape.Flags & CUDA_ARRAY3D_SURFACE_LDST) == 0)
    throw BadInput("a surface needs an array made with CUDA_ARRAY3D_SURFACE_LDST");
  descriptor.image = array->image;
  descriptor.address = array->address;
}

void place(State& state, Descriptor& descriptor, const CUDA_RESOURCE_DESC& resource) {
  Image& image = descriptor.image;
  const auto& where = resource.res;
  switch (resource.resType) {
    case CU_RESOURCE_TYPE_ARRAY: return place_in_array(descriptor, find_handle(state.arrays, where.array.hArray));
    case CU_RESOURCE_TYPE_MIPMAPPED_ARRAY: {
      const CUmipmappedArray_st* mipmap = find_handle(state.mipmaps, where.mipmap.hMipmappedArray);
      return place_in_array(descriptor, mipmap != nullptr ? &mipmap->whole : nullptr);
    }
    case CU_RESOURCE_TYPE_LINEAR:
      image = image_of(where.linear.format, where.linear.numChannels);
      image.memory = Image::Memory::kLinear;
      image.size[0] = capped(where.linear.sizeInBytes / std::max(image.texel_bytes(), 1U));
      descriptor.address = where.linear.devPtr;
      break;
    case CU_RESOURCE_TYPE_PITCH2D:
      image = image_of(where.pitch2D.format, where.pitch2D.numChannels);
      image.memory = Image::Memory::kPitched;
      image.size = {capped(where.pitch2D.width), capped(where.pitch2D.height), 0};
      image.pitch = where.pitch2D.pitchInBytes;
      descriptor.address = where.pitch2D.devPtr;
      break;
    default: throw BadInput("there is no such type of resource");
  }
  if (descriptor.address % Image::kAlignment != 0) throw BadInput("a texture's memory must be aligned to 512 bytes");
}

void set_sampler(Descriptor& descriptor, const CUDA_TEXTURE_DESC& given) {
  const auto has = [&](unsigned flag) { return (given.flags & flag) != 0; };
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

/// Puts the view's descriptor in device memory. Throws BadInput.
Descriptor publish(State& state, View& view) {
  Descriptor descriptor;
  descriptor.kind = view.sampler ? Descriptor::Kind::kTexture : Descriptor::Kind::kSurface;
  place(state, descriptor, view.resource);
  if (view.sampler) set_sampler(descriptor, *view.sampler);
  if (const auto problem = descriptor.image.problem(!view.sampler)) throw BadInput(*problem);
  if (view.descriptor == nullptr) {
    view.descriptor = std::make_unique<machine::OwnedAllocation>(state.memory, sizeof descriptor,
                                                                 machine::GlobalMemory::Kind::kReadOnly,
                                                                 view.sampler ? "a texture" : "a surface");
  }
  store_as(view.descriptor->bytes().data(), descriptor);
  return descriptor;
}

CUresult create(CUtexObject* handle, const CUDA_RESOURCE_DESC* resource, std::optional<CUDA_TEXTURE_DESC> sampler) {
  return call(Needs::kContext, [&](State& state) {
    if (handle == nullptr || resource == nullptr) return CUDA_ERROR_INVALID_VALUE;
    View view{*resource, sampler, nullptr};
    const Descriptor descriptor = publish(state, view);
    if (descriptor.sampler.seamless && !descriptor.image.is_cube) throw BadInput("only a cube can be seamless");
    *handle = view.descriptor->address();
    state.views.emplace(*handle, std::move(view));
    return CUDA_SUCCESS;
  });
}

CUresult call_on(uint64_t handle, Descriptor::Kind kind, const std::function<CUresult(State&, const View&)>& body) {
  return call(Needs::kContext, [&](State& state) {
    const auto found = state.views.find(handle);
    const bool exists =
        found != state.views.end() && found->second.sampler.has_value() == (kind == Descriptor::Kind::kTexture);
    return exists ? body(state, found->second) : CUDA_ERROR_INVALID_VALUE;
  });
}

CUresult destroy(uint64_t handle, Descriptor::Kind kind) {
  if (handle == 0) return CUDA_SUCCESS;
  return call_on(handle, kind, [&](State& state, const View& /*view*/) {
    state.views.erase(handle);
    return CUDA_SUCCESS;
  });
}

CUresult get_resource(CUDA_RESOURCE_DESC* resource, uint64_t handle, Descriptor::Kind kind) {
  return call_on(handle, kind, [&](State& /*state*/, const View& view) { return give(resource, view.resource); });
}

template <class T>
CUresult get_reference(T** reference, CUmodule module, const char* name, std::map<std::string, T> CUmod_st::* known,
                       std::optional<CUDA_TEXTURE_DESC> sampler) {
  return call(Needs::kContext, [&](State& state) {
    if (find_handle(state.modules, module) == nullptr) return CUDA_ERROR_INVALID_HANDLE;
    if (name == nullptr) return CUDA_ERROR_INVALID_VALUE;
    std::vector<uint64_t> variables = module->program->image().references_named(name);
    if (variables.empty()) return CUDA_ERROR_NOT_FOUND;
    return give(reference,
                &(module->*known).try_emplace(name, T{{std::move(variables), {{}, sampler, nullptr}}}).first->second);
  });
}

bool exists(const State& state, const Reference* reference) {
  const auto is_it = [&](const auto& entry) { return &entry.second == reference; };
  return std::ranges::any_of(state.modules, [&](const CUmod_st& module) {
    return std::ranges::any_of(module.textures, is_it) || std::ranges::any_of(module.surfaces, is_it);
  });
}

/// A reference is described a piece at a time, and stays unbound until it has both memory and a format.
CUresult update(Reference* reference, const std::function<void(CUDA_RESOURCE_DESC&, CUDA_TEXTURE_DESC&)>& change) {
  return call(Needs::kContext, [&](State& state) {
    if (!exists(state, reference)) return CUDA_ERROR_INVALID_VALUE;
    View& view = reference->view;
    CUDA_TEXTURE_DESC unused{};
    change(view.resource, view.sampler ? *view.sampler : unused);
    const CUDA_RESOURCE_DESC& resource = view.resource;
    const bool is_complete = resource.resType == CU_RESOURCE_TYPE_ARRAY
                                 ? find_handle(state.arrays, resource.res.array.hArray) != nullptr
                             : resource.resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY
                                 ? find_handle(state.mipmaps, resource.res.mipmap.hMipmappedArray) != nullptr
                                 : resource.res.linear.numChannels != 0 && resource.res.linear.devPtr != 0;
    uint64_t value = 0;
    if (is_complete) {
      const Descriptor descriptor = publish(state, view);
      value = descriptor.reference_to(view.descriptor->address());
    }
    for (const uint64_t address : reference->variables) store_as(state.memory.region_near(address).at(address), value);
    return CUDA_SUCCESS;
  });
}

CUresult update_sampler(CUtexref reference, const std::function<void(CUDA_TEXTURE_DESC&)>& change) {
  return update(reference, [&](CUDA_RESOURCE_DESC& /*resource*/, CUDA_TEXTURE_DESC& sampler) { change(sampler); });
}

CUresult update_resource(Reference* reference, const std::function<void(CUDA_RESOURCE_DESC&)>& change) {
  return update(reference, [&](CUDA_RESOURCE_DESC& resource, CUDA_TEXTURE_DESC& /*sampler*/) { change(resource); });
}

CUresult set_array(Reference* reference, CUarray array) {
  return update_resource(reference, [&](CUDA_RESOURCE_DESC& resource) {
    resource.resType = CU_RESOURCE_TYPE_ARRAY;
    resource.res.array.hArray = array;
  });
}

}  // namespace

CUresult cuTexObjectCreate(CUtexObject* handle, const CUDA_RESOURCE_DESC* resource, const CUDA_TEXTURE_DESC* sampler,
                           const CUDA_RESOURCE_VIEW_DESC* view) {
  if (view != nullptr) {
    complain("resource views are not implemented");
    return CUDA_ERROR_NOT_SUPPORTED;
  }
  return sampler != nullptr ? create(handle, resource, *sampler) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuSurfObjectCreate(CUsurfObject* handle, const CUDA_RESOURCE_DESC* resource) {
  return create(handle, resource, std::nullopt);
}

CUresult cuTexObjectDestroy(CUtexObject handle) { return destroy(handle, Descriptor::Kind::kTexture); }
CUresult cuSurfObjectDestroy(CUsurfObject handle) { return destroy(handle, Descriptor::Kind::kSurface); }

CUresult cuTexObjectGetResourceDesc(CUDA_RESOURCE_DESC* resource, CUtexObject handle) {
  return get_resource(resource, handle, Descriptor::Kind::kTexture);
}

CUresult cuSurfObjectGetResourceDesc(CUDA_RESOURCE_DESC* resource, CUsurfObject handle) {
  return get_resource(resource, handle, Descriptor::Kind::kSurface);
}

CUresult cuTexObjectGetTextureDesc(CUDA_TEXTURE_DESC* sampler, CUtexObject handle) {
  return call_on(handle, Descriptor::Kind::kTexture,
                 [&](State& /*state*/, const View& view) { return give(sampler, view.sampler.value()); });
}

CUresult cuModuleGetTexRef(CUtexref* reference, CUmodule module, const char* name) {
  CUDA_TEXTURE_DESC sampler{};
  std::ranges::fill(sampler.addressMode, CU_TR_ADDRESS_MODE_CLAMP);
  return get_reference(reference, module, name, &CUmod_st::textures, sampler);
}

CUresult cuModuleGetSurfRef(CUsurfref* reference, CUmodule module, const char* name) {
  return get_reference(reference, module, name, &CUmod_st::surfaces, std::nullopt);
}

CUresult cuSurfRefSetArray(CUsurfref reference, CUarray array, unsigned /*flags*/) {
  return set_array(reference, array);
}
CUresult cuTexRefSetArray(CUtexref reference, CUarray array, unsigned /*flags*/) { return set_array(reference, array); }

CUresult cuTexRefSetMipmappedArray(CUtexref reference, CUmipmappedArray mipmap, unsigned /*flags*/) {
  return update_resource(reference, [&](CUDA_RESOURCE_DESC& resource) {
    resource.resType = CU_RESOURCE_TYPE_MIPMAPPED_ARRAY;
    resource.res.mipmap.hMipmappedArray = mipmap;
  });
}

CUresult cuTexRefSetAddress(size_t* offset, CUtexref reference, CUdeviceptr address, size_t size) {
  return update_resource(reference, [&](CUDA_RESOURCE_DESC& resource) {
    const size_t excess = address % Image::kAlignment;
    give(offset, excess);
    resource.resType = CU_RESOURCE_TYPE_LINEAR;
    resource.res.linear.devPtr = address - excess;
    resource.res.linear.sizeInBytes = size + excess;
  });
}

CUresult cuTexRefSetAddress2D(CUtexref reference, const CUDA_ARRAY_DESCRIPTOR* plane, CUdeviceptr address,
                              size_t pitch) {
  if (plane == nullptr) return CUDA_ERROR_INVALID_VALUE;
  return update_resource(reference, [&](CUDA_RESOURCE_DESC& resource) {
    resource.resType = CU_RESOURCE_TYPE_PITCH2D;
    resource.res.pitch2D = {address, plane->Format, plane->NumChannels, plane->Width, plane->Height, pitch};
  });
}

CUresult cuTexRefSetFormat(CUtexref reference, CUarray_format format, int channels) {
  // Linear and pitched memory have these in the same place, and an array has its own.
  return update_resource(reference, [&](CUDA_RESOURCE_DESC& resource) {
    resource.res.linear.format = format;
    resource.res.linear.numChannels = static_cast<unsigned>(channels);
  });
}

CUresult cuTexRefSetAddressMode(CUtexref reference, int axis, CUaddress_mode mode) {
  if (axis < 0 || axis > 2) return CUDA_ERROR_INVALID_VALUE;
  return update_sampler(reference, [&](CUDA_TEXTURE_DESC& sampler) { sampler.addressMode[axis] = mode; });
}

CUresult cuTexRefSetFilterMode(CUtexref reference, CUfilter_mode mode) {
  return update_sampler(reference, [&](CUDA_TEXTURE_DESC& sampler) { sampler.filterMode = mode; });
}

CUresult cuTexRefSetFlags(CUtexref reference, unsigned flags) {
  if ((flags & CU_TRSF_SEAMLESS_CUBEMAP) != 0) return CUDA_ERROR_INVALID_VALUE;
  return update_sampler(reference, [&](CUDA_TEXTURE_DESC& sampler) { sampler.flags = flags; });
}

CUresult cuTexRefSetMaxAnisotropy(CUtexref reference, unsigned anisotropy) {
  return update_sampler(reference, [&](CUDA_TEXTURE_DESC& sampler) { sampler.maxAnisotropy = anisotropy; });
}

CUresult cuTexRefSetMipmapFilterMode(CUtexref reference, CUfilter_mode mode) {
  return update_sampler(reference, [&](CUDA_TEXTURE_DESC& sampler) { sampler.mipmapFilterMode = mode; });
}

CUresult cuTexRefSetMipmapLevelBias(CUtexref reference, float bias) {
  return update_sampler(reference, [&](CUDA_TEXTURE_DESC& sampler) { sampler.mipmapLevelBias = bias; });
}

CUresult cuTexRefSetMipmapLevelClamp(CUtexref reference, float least, float most) {
  return update_sampler(reference, [&](CUDA_TEXTURE_DESC& sampler) {
    sampler.minMipmapLevelClamp = least;
    sampler.maxMipmapLevelClamp = most;
  });
}

// NOLINTNEXTLINE(readability-non-const-parameter): as cuda.h declares it.
CUresult cuTexRefSetBorderColor(CUtexref reference, float* colour) {
  if (colour == nullptr) return CUDA_ERROR_INVALID_VALUE;
  return update_sampler(reference, [&](CUDA_TEXTURE_DESC& sampler) {
    std::memcpy(sampler.borderColor, colour, sizeof sampler.borderColor);
  });
}
