// Arrays, with and without mipmaps.
#include "dropin/runtime/call.h"
#include "dropin/runtime/formats.h"

using namespace ptxrun::runtime;

namespace {

CUDA_ARRAY3D_DESCRIPTOR array_shape(const cudaChannelFormatDesc* channels, const cudaExtent& extent, unsigned flags) {
  const Format format = format_of(required(channels));
  return {extent.width, extent.height, extent.depth, format.type, format.channels, flags};
}

}  // namespace

cudaError_t cudaMalloc3DArray(cudaArray_t* array, const cudaChannelFormatDesc* channels, cudaExtent extent,
                              unsigned flags) {
  return call([&] {
    const CUDA_ARRAY3D_DESCRIPTOR shape = array_shape(channels, extent, flags);
    driver(cuArray3DCreate, array, &shape);
  });
}

cudaError_t cudaMallocArray(cudaArray_t* array, const cudaChannelFormatDesc* channels, size_t width, size_t height,
                            unsigned flags) {
  return cudaMalloc3DArray(array, channels, {width, height, 0}, flags);
}

cudaError_t cudaMallocMipmappedArray(cudaMipmappedArray_t* array, const cudaChannelFormatDesc* channels,
                                     cudaExtent extent, unsigned levels, unsigned flags) {
  return call([&] {
    const CUDA_ARRAY3D_DESCRIPTOR shape = array_shape(channels, extent, flags);
    driver(cuMipmappedArrayCreate, array, &shape, levels);
  });
}

cudaError_t cudaFreeArray(cudaArray_t array) { return release(cuArrayDestroy, array); }

cudaError_t cudaFreeMipmappedArray(cudaMipmappedArray_t array) { return release(cuMipmappedArrayDestroy, array); }

cudaError_t cudaArrayGetInfo(cudaChannelFormatDesc* channels, cudaExtent* extent, unsigned* flags, cudaArray_t array) {
  return call([&] {
    const CUDA_ARRAY3D_DESCRIPTOR shape = ask(cuArray3DGetDescriptor, array);
    if (channels != nullptr) *channels = channels_of({shape.Format, shape.NumChannels});
    if (extent != nullptr) *extent = {shape.Width, shape.Height, shape.Depth};
    if (flags != nullptr) *flags = shape.Flags;
  });
}

cudaError_t cudaGetChannelDesc(cudaChannelFormatDesc* channels, cudaArray_const_t array) {
  return call([&] { required(channels) = channels_of(format_of(as<CUarray>(array))); });
}

cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w, cudaChannelFormatKind kind) {
  return {x, y, z, w, kind};
}

PTXRUN_FORWARD(cudaGetMipmappedArrayLevel, cuMipmappedArrayGetLevel);
PTXRUN_FORWARD(cudaArrayGetPlane, cuArrayGetPlane);
PTXRUN_FORWARD(cudaArrayGetMemoryRequirements, cuArrayGetMemoryRequirements);
PTXRUN_FORWARD(cudaArrayGetSparseProperties, cuArrayGetSparseProperties);
PTXRUN_FORWARD(cudaMipmappedArrayGetMemoryRequirements, cuMipmappedArrayGetMemoryRequirements);
PTXRUN_FORWARD(cudaMipmappedArrayGetSparseProperties, cuMipmappedArrayGetSparseProperties);
