// Arrays, pitched memory, and the copies that reach them.
#include <fmt/format.h>

#include <algorithm>

#include "dropin/driver/state.h"
#include "support/errors.h"

using namespace ptxrun;
using namespace ptxrun::dropin;
using machine::GlobalMemory;
using texture::Image;

Image ptxrun::dropin::image_of(CUarray_format format, unsigned channels) {
  const std::optional<Image> image = texture::image_of_driver_format(format, channels);
  if (!image)
    throw CannotRunHere(fmt::format("array format {:#x} with {} channels is not implemented", +format, channels));
  return *image;
}

namespace {

CUarray_st make_array(State& state, const CUDA_ARRAY3D_DESCRIPTOR& shape, std::optional<unsigned> levels) {
  constexpr unsigned kKnownFlags =
      CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_SURFACE_LDST | CUDA_ARRAY3D_CUBEMAP | CUDA_ARRAY3D_TEXTURE_GATHER;
  if ((shape.Flags & ~kKnownFlags) != 0)
    throw CannotRunHere(fmt::format("array flags {:#x} are not implemented", shape.Flags & ~kKnownFlags));
  Image image = image_of(shape.Format, shape.NumChannels);
  const bool is_layered = (shape.Flags & CUDA_ARRAY3D_LAYERED) != 0;
  image.is_cube = (shape.Flags & CUDA_ARRAY3D_CUBEMAP) != 0;
  image.size = {capped(shape.Width), capped(shape.Height), is_layered || image.is_cube ? 0 : capped(shape.Depth)};
  const uint32_t faces = image.is_cube ? texture::kCubeFaces : 1;
  if (is_layered ? shape.Depth == 0 || shape.Depth % faces != 0 : image.is_cube && shape.Depth != faces)
    throw BadInput("the depth of a layered array or a cube counts its planes, and a cube has 6");
  if (is_layered) image.layers = capped(shape.Depth / faces);
  if (levels) image.levels = std::clamp(*levels, 1U, std::max(image.most_levels(), 1U));
  if ((shape.Flags & CUDA_ARRAY3D_TEXTURE_GATHER) != 0 && (shape.Height == 0 || shape.Depth != 0))
    throw BadInput("an array for gathering has two axes");
  if (const auto problem = image.problem(!levels && (shape.Flags & CUDA_ARRAY3D_SURFACE_LDST) != 0))
    throw BadInput(*problem);
  auto memory = std::make_unique<machine::OwnedAllocation>(state.memory, image.bytes(), GlobalMemory::Kind::kReadOnly,
                                                           "an array");
  return {shape, image, memory->address(), std::move(memory)};
}

CUarray_st level_of(const CUarray_st& whole, uint32_t level) {
  CUarray_st array{whole.shape, whole.image, whole.address + whole.image.level_offset(level), nullptr};
  array.image.levels = 0;
  for (uint32_t axis = 0; axis < whole.image.axes(); ++axis) array.image.size[axis] = whole.image.extent(level)[axis];
  array.shape.Width = array.image.size[0];
  array.shape.Height = array.image.size[1];
  if (array.image.axes() == 3) array.shape.Depth = array.image.size[2];
  return array;
}

CUresult call_on(CUarray array, const std::function<CUresult(State&)>& body) {
  return call(Needs::kContext, [&](State& state) {
    return find_handle(state.arrays, array) != nullptr ? body(state) : CUDA_ERROR_INVALID_HANDLE;
  });
}

/// The bytes of a row, the rows of a plane, and the planes.
using Box = std::array<size_t, 3>;

/// One end of a copy.
struct End {
  CUmemorytype type = CU_MEMORYTYPE_HOST;
  const void* host = nullptr;
  CUdeviceptr device = 0;
  CUarray array = nullptr;
  Box origin = {};
  size_t pitch = 0;
  size_t height = 0;

  /// Where the box starts, once all of it is known to be in bounds. Throws BadInput.
  std::byte* resolve(State& state, const Box& box) {
    if (type == CU_MEMORYTYPE_ARRAY) enter_array(state, box);
    if ((box[1] > 1 || box[2] > 1) && Uint128{origin[0]} + box[0] > pitch)
      throw BadInput("a copy is wider than its pitch");
    if (box[2] > 1 && Uint128{origin[1]} + box[1] > height) throw BadInput("a copy is higher than its planes");
    const auto offset = [&](const Box& at) { return (Uint128{at[2]} * height + at[1]) * pitch + at[0]; };
    const Uint128 first = offset(origin);
    const Uint128 end = first + offset({box[0], box[1] - 1, box[2] - 1});
    if (type == CU_MEMORYTYPE_HOST) {
      if (host == nullptr) throw BadInput("a copy's host pointer is null");
      return static_cast<std::byte*>(const_cast<void*>(host)) + first;
    }
    const machine::Region region = state.memory.region_near(device);
    if (end > region.size || !region.contains(device, static_cast<uint64_t>(end)))
      throw BadInput("a copy does not lie in one allocation");
    return region.at(device) + first;
  }

 private:
  void enter_array(State& state, const Box& box) {
    if (find_handle(state.arrays, array) == nullptr) throw BadInput("a copy's array does not exist");
    const Image& image = array->image;
    const Box whole = {image.row_bytes(0), image.extent(0)[1], image.extent(0)[2]};
    for (size_t axis = 0; axis < box.size(); ++axis) {
      if (Uint128{origin[axis]} + box[axis] > whole[axis]) throw BadInput("a copy reaches outside its array");
    }
    device = array->address;
    pitch = whole[0];
    height = whole[1];
  }
};

CUresult copy_box(End to, End from, const Box& box) {
  return call(Needs::kContext, [&](State& state) {
    if (std::ranges::count(box, 0U) > 0) return CUDA_SUCCESS;
    std::byte* const destination = to.resolve(state, box);
    const std::byte* const source = from.resolve(state, box);
    for (size_t z = 0; z < box[2]; ++z) {
      for (size_t y = 0; y < box[1]; ++y)
        std::memmove(destination + (z * to.height + y) * to.pitch, source + (z * from.height + y) * from.pitch, box[0]);
    }
    return CUDA_SUCCESS;
  });
}

CUresult copy_row(const End& to, const End& from, size_t size) { return copy_box(to, from, {size, 1, 1}); }
End in_array(CUarray array, size_t offset) { return {.type = CU_MEMORYTYPE_ARRAY, .array = array, .origin = {offset}}; }
End on_device(CUdeviceptr address) { return {.type = CU_MEMORYTYPE_DEVICE, .device = address}; }

}  // namespace

CUresult cuArray3DCreate(CUarray* array, const CUDA_ARRAY3D_DESCRIPTOR* shape) {
  return call(Needs::kContext, [&](State& state) {
    if (array == nullptr || shape == nullptr) return CUDA_ERROR_INVALID_VALUE;
    return give(array, &state.arrays.emplace_back(make_array(state, *shape, std::nullopt)));
  });
}

CUresult cuArrayCreate(CUarray* array, const CUDA_ARRAY_DESCRIPTOR* plane) {
  if (plane == nullptr) return CUDA_ERROR_INVALID_VALUE;
  const CUDA_ARRAY3D_DESCRIPTOR shape{plane->Width, plane->Height, 0, plane->Format, plane->NumChannels, 0};
  return cuArray3DCreate(array, &shape);
}

CUresult cuArray3DGetDescriptor(CUDA_ARRAY3D_DESCRIPTOR* shape, CUarray array) {
  return call_on(array, [&](State& /*state*/) { return give(shape, array->shape); });
}

CUresult cuArrayGetDescriptor(CUDA_ARRAY_DESCRIPTOR* plane, CUarray array) {
  return call_on(array, [&](State& /*state*/) {
    const CUDA_ARRAY3D_DESCRIPTOR& shape = array->shape;
    if (shape.Depth != 0) return CUDA_ERROR_INVALID_VALUE;
    return give(plane, CUDA_ARRAY_DESCRIPTOR{shape.Width, shape.Height, shape.Format, shape.NumChannels});
  });
}

CUresult cuArrayDestroy(CUarray array) {
  return call_on(array, [&](State& state) {
    // A level lasts as long as its mipmapped array.
    if (array->memory != nullptr) state.arrays.remove_if([&](const CUarray_st& each) { return &each == array; });
    return CUDA_SUCCESS;
  });
}

CUresult cuMipmappedArrayCreate(CUmipmappedArray* mipmap, const CUDA_ARRAY3D_DESCRIPTOR* shape, unsigned levels) {
  return call(Needs::kContext, [&](State& state) {
    if (mipmap == nullptr || shape == nullptr) return CUDA_ERROR_INVALID_VALUE;
    CUmipmappedArray_st& made = state.mipmaps.emplace_back(CUmipmappedArray_st{make_array(state, *shape, levels), {}});
    for (uint32_t level = 0; level < made.whole.image.levels; ++level)
      made.levels.push_back(&state.arrays.emplace_back(level_of(made.whole, level)));
    return give(mipmap, &made);
  });
}

CUresult cuMipmappedArrayGetLevel(CUarray* array, CUmipmappedArray mipmap, unsigned level) {
  return call(Needs::kContext, [&](State& state) {
    if (find_handle(state.mipmaps, mipmap) == nullptr) return CUDA_ERROR_INVALID_HANDLE;
    return level < mipmap->levels.size() ? give(array, mipmap->levels[level]) : CUDA_ERROR_INVALID_VALUE;
  });
}

CUresult cuMipmappedArrayDestroy(CUmipmappedArray mipmap) {
  return call(Needs::kContext, [&](State& state) {
    if (find_handle(state.mipmaps, mipmap) == nullptr) return CUDA_ERROR_INVALID_HANDLE;
    state.arrays.remove_if([&](const CUarray_st& each) { return std::ranges::count(mipmap->levels, &each) > 0; });
    state.mipmaps.remove_if([&](const CUmipmappedArray_st& each) { return &each == mipmap; });
    return CUDA_SUCCESS;
  });
}

CUresult cuMemAllocPitch(CUdeviceptr* address, size_t* pitch, size_t width, size_t height, unsigned element_bytes) {
  const size_t padded = align_up(width, Image::kAlignment);
  if (pitch == nullptr || (element_bytes != 4 && element_bytes != 8 && element_bytes != 16))
    return CUDA_ERROR_INVALID_VALUE;
  size_t size = 0;
  if (__builtin_mul_overflow(padded, height, &size)) return CUDA_ERROR_OUT_OF_MEMORY;
  const CUresult status = cuMemAlloc(address, size);
  return status == CUDA_SUCCESS ? give(pitch, padded) : status;
}

CUresult cuMemcpy3D(const CUDA_MEMCPY3D* copy) {
  if (copy == nullptr || copy->srcLOD != 0 || copy->dstLOD != 0) return CUDA_ERROR_INVALID_VALUE;
  const Box to = {copy->dstXInBytes, copy->dstY, copy->dstZ};
  const Box from = {copy->srcXInBytes, copy->srcY, copy->srcZ};
  return copy_box(
      {copy->dstMemoryType, copy->dstHost, copy->dstDevice, copy->dstArray, to, copy->dstPitch, copy->dstHeight},
      {copy->srcMemoryType, copy->srcHost, copy->srcDevice, copy->srcArray, from, copy->srcPitch, copy->srcHeight},
      {copy->WidthInBytes, copy->Height, copy->Depth});
}

CUresult cuMemcpy2D(const CUDA_MEMCPY2D* copy) {
  if (copy == nullptr) return CUDA_ERROR_INVALID_VALUE;
  const Box to = {copy->dstXInBytes, copy->dstY, 0};
  const Box from = {copy->srcXInBytes, copy->srcY, 0};
  return copy_box({copy->dstMemoryType, copy->dstHost, copy->dstDevice, copy->dstArray, to, copy->dstPitch},
                  {copy->srcMemoryType, copy->srcHost, copy->srcDevice, copy->srcArray, from, copy->srcPitch},
                  {copy->WidthInBytes, copy->Height, 1});
}

CUresult cuMemcpy2DUnaligned(const CUDA_MEMCPY2D* copy) { return cuMemcpy2D(copy); }

CUresult cuMemcpyHtoA(CUarray to, size_t offset, const void* from, size_t size) {
  return copy_row(in_array(to, offset), {.host = from}, size);
}

CUresult cuMemcpyAtoH(void* to, CUarray from, size_t offset, size_t size) {
  return copy_row({.host = to}, in_array(from, offset), size);
}

CUresult cuMemcpyDtoA(CUarray to, size_t offset, CUdeviceptr from, size_t size) {
  return copy_row(in_array(to, offset), on_device(from), size);
}

CUresult cuMemcpyAtoD(CUdeviceptr to, CUarray from, size_t offset, size_t size) {
  return copy_row(on_device(to), in_array(from, offset), size);
}

CUresult cuMemcpyAtoA(CUarray to, size_t to_offset, CUarray from, size_t from_offset, size_t size) {
  return copy_row(in_array(to, to_offset), in_array(from, from_offset), size);
}
