
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

void bind_surface(CUmodule module, const char* name, const CUDA_RESOURCE_DESC& resource) {
  CUsurfref reference;
  CHECK(cuModuleGetSurfRef(&reference, module, name));
  CHECK(cuSurfRefSetArray(reference, resource.res.array.hArray, 0));
}

void bind_texture(CUmodule module, const char* name, const CUDA_RESOURCE_DESC& resource,
                  const CUDA_ARRAY3D_DESCRIPTOR& shape, CUDA_TEXTURE_DESC sampler) {
  CUtexref reference;
  CHECK(cuModuleGetTexRef(&reference, module, name));
  const auto& where = resource.res;
  if (resource.resType == CU_RESOURCE_TYPE_LINEAR) {
    size_t offset;
    CHECK(cuTexRefSetAddress(&offset, reference, where.linear.devPtr, where.linear.sizeInBytes));
  } else if (resource.resType == CU_RESOURCE_TYPE_PITCH2D) {
    const CUDA_ARRAY_DESCRIPTOR plane{shape.Width, shape.Height, shape.Format, shape.NumChannels};
    CHECK(cuTexRefSetAddress2D(reference, &plane, where.pitch2D.devPtr, where.pitch2D.pitchInBytes));
  } else if (resource.resType == CU_RESOURCE_TYPE_ARRAY) {
    CHECK(cuTexRefSetArray(reference, where.array.hArray, CU_TRSA_OVERRIDE_FORMAT));
  } else {
    CHECK(cuTexRefSetMipmappedArray(reference, where.mipmap.hMipmappedArray, CU_TRSA_OVERRIDE_FORMAT));
  }
  CHECK(cuTexRefSetFormat(reference, shape.Format, shape.NumChannels));
  for (int axis = 0; axis < 3; ++axis) CHECK(cuTexRefSetAddressMode(reference, axis, sampler.addressMode[axis]));
  CHECK(cuTexRefSetFilterMode(reference, sampler.filterMode));
  CHECK(cuTexRefSetFlags(reference, sampler.flags));
  CHECK(cuTexRefSetMaxAnisotropy(reference, sampler.maxAnisotropy));
  CHECK(cuTexRefSetMipmapFilterMode(reference, sampler.mipmapFilterMode));
  CHECK(cuTexRefSetMipmapLevelBias(reference, sampler.mipmapLevelBias));
  CHECK(cuTexRefSetMipmapLevelClamp(reference, sampler.minMipmapLevelClamp, sampler.maxMipmapLevelClamp));
  CHECK(cuTexRefSetBorderColor(reference, sampler.borderColor));
}
