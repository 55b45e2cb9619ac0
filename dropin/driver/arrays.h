// What the handles of arrays stand for.
#pragma once

#include "dropin/driver/handles.h"
#include "interp/machine/global_memory.h"
#include "interp/texture/texture.h"

struct CUarray_st {
  CUcontext context = nullptr;
  CUDA_ARRAY3D_DESCRIPTOR shape{};
  ptxrun::texture::Image image;
  uint64_t address = 0;
  /// Null for a level of a mipmapped array.
  std::unique_ptr<ptxrun::machine::OwnedAllocation> memory;
};

struct CUmipmappedArray_st : CUarray_st {
  std::vector<CUarray> levels;
};

namespace ptxrun::dropin {

/// An image with no size yet. Throws CannotRunHere for a format that is not implemented.
texture::Image image_of(CUarray_format format, unsigned channels);

}  // namespace ptxrun::dropin
