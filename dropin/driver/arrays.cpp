#include "dropin/driver/arrays.h"

#include <fmt/format.h>

#include "dropin/driver/capacity.h"
#include "dropin/driver/memory.h"
#include "dropin/driver/queues.h"
#include "support/errors.h"

using namespace ptxrun;
using namespace ptxrun::dropin;
using machine::GlobalMemory;
using texture::Image;

namespace {

CUarray_st make_array(const CUDA_ARRAY3D_DESCRIPTOR& shape, std::optional<unsigned> levels) {
  constexpr unsigned kKnownFlags =
      CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_SURFACE_LDST | CUDA_ARRAY3D_CUBEMAP | CUDA_ARRAY3D_TEXTURE_GATHER;
  require(shape.Flags < 2 * CUDA_ARRAY3D_VIDEO_ENCODE_DECODE);
  if ((shape.Flags & ~kKnownFlags) != 0)
    throw CannotRunHere(fmt::format("array flags {:#x} are not implemented", shape.Flags & ~kKnownFlags));
  Image image = image_of(shape);
  if (levels) image.levels = std::clamp(*levels, 1U, std::max(image.most_levels(), 1U));
  if ((shape.Flags & CUDA_ARRAY3D_TEXTURE_GATHER) != 0 && (shape.Height == 0 || shape.Depth != 0))
    throw BadInput("an array for gathering has two axes");
  if (const auto problem = image.problem(!levels && (shape.Flags & CUDA_ARRAY3D_SURFACE_LDST) != 0))
    throw BadInput(*problem);
  require_room(image.bytes(), current_context().device);
  auto memory = std::make_unique<machine::OwnedAllocation>(device_memory(), image.bytes(),
                                                           GlobalMemory::Kind::kReadOnly, "an array");
  device_memory().assign(memory->address(), current_context().device);
  return {&current_context(), shape, image, memory->address(), std::move(memory)};
}

CUarray_st level_of(const CUarray_st& whole, uint32_t level) {
  CUarray_st array{whole.context, whole.shape, whole.image, whole.address + whole.image.level_offset(level), nullptr};
  array.image.levels = 0;
  for (uint32_t axis = 0; axis < whole.image.axes(); ++axis) array.image.size[axis] = whole.image.extent(level)[axis];
  array.shape.Width = array.image.size[0];
  array.shape.Height = array.image.size[1];
  if (array.image.axes() == 3) array.shape.Depth = array.image.size[2];
  return array;
}

CUresult refuse_to_describe(CUarray array) {
  return in_context([&] { return object_of(array), CUDA_ERROR_INVALID_VALUE; });
}

}  // namespace

CUresult cuArray3DCreate(CUarray* array, const CUDA_ARRAY3D_DESCRIPTOR* shape) {
  return in_context([&] {
    require(array != nullptr);
    *array = Handles<CUarray_st>::add(make_array(required(shape), std::nullopt));
  });
}

CUresult cuArrayCreate(CUarray* array, const CUDA_ARRAY_DESCRIPTOR* plane) {
  if (plane == nullptr) return CUDA_ERROR_INVALID_VALUE;
  const CUDA_ARRAY3D_DESCRIPTOR shape{plane->Width, plane->Height, 0, plane->Format, plane->NumChannels, 0};
  return cuArray3DCreate(array, &shape);
}

CUresult cuArray3DGetDescriptor(CUDA_ARRAY3D_DESCRIPTOR* shape, CUarray array) {
  return in_context([&] { give(shape, object_of(array).shape); });
}

CUresult cuArrayGetDescriptor(CUDA_ARRAY_DESCRIPTOR* plane, CUarray array) {
  return in_context([&] {
    const CUDA_ARRAY3D_DESCRIPTOR& shape = object_of(array).shape;
    require(shape.Depth == 0);
    give(plane, CUDA_ARRAY_DESCRIPTOR{shape.Width, shape.Height, shape.Format, shape.NumChannels});
  });
}

// No array has planes, is sparse, or waits to be mapped.
CUresult cuArrayGetPlane(CUarray* /*plane*/, CUarray array, unsigned /*index*/) { return refuse_to_describe(array); }
CUresult cuArrayGetSparseProperties(CUDA_ARRAY_SPARSE_PROPERTIES* /*properties*/, CUarray array) {
  return refuse_to_describe(array);
}
CUresult cuArrayGetMemoryRequirements(CUDA_ARRAY_MEMORY_REQUIREMENTS* /*needs*/, CUarray array, CUdevice /*device*/) {
  return refuse_to_describe(array);
}

CUresult cuArrayDestroy(CUarray array) {
  return in_context([&] {
    synchronize(*object_of(array).context);
    // A level lasts as long as its mipmapped array.
    if (object_of(array).memory != nullptr) Handles<CUarray_st>::remove(array);
  });
}

CUresult cuMipmappedArrayCreate(CUmipmappedArray* mipmap, const CUDA_ARRAY3D_DESCRIPTOR* shape, unsigned levels) {
  return in_context([&] {
    require(mipmap != nullptr);
    CUmipmappedArray_st made{make_array(required(shape), levels), {}};
    for (uint32_t level = 0; level < made.image.levels; ++level)
      made.levels.push_back(Handles<CUarray_st>::add(level_of(made, level)));
    *mipmap = Handles<CUmipmappedArray_st>::add(std::move(made));
  });
}

CUresult cuMipmappedArrayGetLevel(CUarray* array, CUmipmappedArray mipmap, unsigned level) {
  return in_context([&] {
    require(level < object_of(mipmap).levels.size());
    give(array, mipmap->levels[level]);
  });
}

CUresult cuMipmappedArrayDestroy(CUmipmappedArray mipmap) {
  return in_context([&] {
    synchronize(*object_of(mipmap).context);
    for (CUarray level : object_of(mipmap).levels) Handles<CUarray_st>::remove(level);
    Handles<CUmipmappedArray_st>::remove(mipmap);
  });
}
