// Texture and surface references, which came before objects.
#include "dropin/driver/arrays.h"
#include "dropin/driver/memory.h"
#include "dropin/driver/modules.h"
#include "dropin/driver/textures.h"

using namespace ptxrun;
using namespace ptxrun::dropin;
using texture::Image;

namespace {

template <class T>
CUresult get_reference(T** reference, CUmodule module, const char* name, std::map<std::string, T*> CUmod_st::* known,
                       std::optional<CUDA_TEXTURE_DESC> sampler) {
  return in_context([&] {
    std::vector<uint64_t> variables = object_of(module).loaded.image().references_named(&required(name));
    require(!variables.empty(), CUDA_ERROR_NOT_FOUND);
    T*& handle = (module->*known)[name];
    if (handle == nullptr) handle = Handles<T>::add(T{{std::move(variables), {{}, sampler}}});
    give(reference, handle);
  });
}

bool is_complete(const CUDA_RESOURCE_DESC& resource) {
  if (resource.resType == CU_RESOURCE_TYPE_ARRAY) return Handles<CUarray_st>::has(resource.res.array.hArray);
  if (resource.resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY)
    return Handles<CUmipmappedArray_st>::has(resource.res.mipmap.hMipmappedArray);
  return resource.res.linear.numChannels != 0 && resource.res.linear.devPtr != 0;
}

/// A reference is described a piece at a time, and stays unbound until it has both memory and a format.
CUresult update(Reference* reference, const std::function<void(CUDA_RESOURCE_DESC&, CUDA_TEXTURE_DESC&)>& change) {
  return in_context([&] {
    require(Handles<CUtexref_st>::has(static_cast<CUtexref>(reference)) ||
            Handles<CUsurfref_st>::has(static_cast<CUsurfref>(reference)));
    View& view = reference->view;
    CUDA_TEXTURE_DESC unused{};
    change(view.resource, view.sampler ? *view.sampler : unused);
    const uint64_t value = is_complete(view.resource) ? publish(view) : 0;
    for (const uint64_t address : reference->variables) store_as(device_bytes(address, sizeof value), value);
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
    offer(offset, excess);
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
