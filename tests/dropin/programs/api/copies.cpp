// Copies and fills, and the memory that has a shape: arrays, textures, surfaces and tensor maps.
#include "fixtures.h"

namespace survey {
namespace {

SECTION(copies) {
  enter();
  const CUdeviceptr a = zeros("a");
  const CUdeviceptr b = zeros("b");
  unsigned char* host = ramp();
  SEE(cuMemcpyHtoD(0, nullptr, 0));
  SEE(cuMemcpyDtoD(0, 0, 0));
  SEE(cuMemsetD8(0, 0, 0));
  SEE(cuMemcpyHtoD(0, host, 4));
  SEE(cuMemcpyDtoH(sink, 0, 4));
  SEE(cuMemsetD8(0, 0, 4));
  EACH(size, 1025, 1024) {
    SEE(cuMemsetD8(a, 0, size));
    SEE(cuMemcpyDtoD(b, a, size));
    SEE(cuMemcpyHtoD(a, host, size));
    SEE(cuMemcpyDtoH(sink, a, size));
    SEE(cuMemcpy(a, address(host), size));
    SEE(cuMemcpyHtoDAsync(a, host, size, nullptr));
  }
  SEE(cuMemsetD8(b, 0, 1024));
  EACH(offset, 1, 2, 4) {
    SEE(cuMemsetD16(b + offset, 0x0102, 1));
    SEE(cuMemsetD32(b + offset, 0x03040506, 1));
  }
  SEE(bytes(b, 10));
  SEE(cuMemsetD8(b, 0, 1024));
  SEE(cuMemsetD2D8(b, 4, 7, 2, 3));
  SEE(bytes(b, 12));
  SEE(cuMemsetD2D8(b, 4, 7, 0, 3));
  RANGE(height, 1, 2) {
    SEE(cuMemsetD2D8(b, 4, 7, 5, height));
    SEE(cuMemsetD2D16(b, 5, 7, 2, height));
    SEE(cuMemsetD2D32(b, 6, 7, 1, height));
  }
  EACH(width, 24, 25) SEE(cuMemsetD2D8(b, 100, 7, width, 11));
  SEE(cuMemsetD8(b, 0, 1024));
  CUDA_MEMCPY2D rows{};
  rows.srcMemoryType = CU_MEMORYTYPE_HOST;
  rows.srcHost = host;
  rows.srcPitch = 10;
  rows.srcXInBytes = rows.srcY = 1;
  rows.dstMemoryType = CU_MEMORYTYPE_DEVICE;
  rows.dstDevice = b;
  rows.dstPitch = 4;
  rows.WidthInBytes = rows.Height = 3;
  SEE(cuMemcpy2D(&rows));
  SEE(bytes(b, 12));
  VARY(rows, Height = 0, cuMemcpy2D(&rows));
  VARY(rows, WidthInBytes = 0, cuMemcpy2D(&rows));
  EACH(height, 1, 3) {
    rows.Height = height;
    VARY(rows, dstPitch = 0, cuMemcpy2D(&rows));
    VARY(rows, dstPitch = 2, cuMemcpy2D(&rows));
    VARY(rows, dstXInBytes = 2, cuMemcpy2D(&rows));
    VARY(rows, dstPitch = kAbsurd, cuMemcpy2D(&rows));
  }
  VARY(rows, Height = 257, cuMemcpy2D(&rows));
  VARY(rows, srcMemoryType = as{0}, cuMemcpy2D(&rows));
  VARY(rows, dstMemoryType = CU_MEMORYTYPE_UNIFIED, cuMemcpy2D(&rows));
  VARY(rows, dstMemoryType = CU_MEMORYTYPE_ARRAY, cuMemcpy2D(&rows));
  rows.srcDevice = a + 1;
  VARY(rows, srcMemoryType = CU_MEMORYTYPE_DEVICE, cuMemcpy2D(&rows));
  VARY(rows, srcMemoryType = CU_MEMORYTYPE_DEVICE, cuMemcpy2DUnaligned(&rows));
  SEE(cuMemsetD8(b, 0, 1024));
  CUDA_MEMCPY3D box{};
  box.srcMemoryType = box.dstMemoryType = CU_MEMORYTYPE_DEVICE;
  box.srcDevice = a;
  box.dstDevice = b;
  box.srcPitch = box.srcHeight = 4;
  box.dstPitch = box.dstHeight = 3;
  box.srcZ = 1;
  box.WidthInBytes = box.Height = box.Depth = 2;
  SEE(cuMemcpy3D(&box));
  SEE(bytes(b, 18));
  VARY(box, Depth = 0, cuMemcpy3D(&box));
  VARY(box, Depth = 100, cuMemcpy3D(&box));
  RANGE(depth, 1, 2) {
    box.Depth = depth;
    RANGE(height, 0, 1) VARY(box, dstHeight = height, cuMemcpy3D(&box));
    VARY(box, dstY = 2, cuMemcpy3D(&box));
  }
  VARY(box, srcLOD = 1, cuMemcpy3D(&box));
  CUdeviceptr targets[] = {b, b + 2};
  CUdeviceptr sources[] = {a + 10, a + 20};
  size_t sizes[] = {2, 3};
  CUmemcpyAttributes order{};
  order.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM;
  SEE(cuMemcpyBatchAsync(targets, sources, sizes, 2, &order, ref(size_t{0}), 1, nullptr));
  SEE(cuMemcpyBatchAsync(targets, sources, sizes, 2, &order, ref(size_t{0}), 1, new_stream("stream")));
  SEE(bytes(b, 5));
  const CUdeviceptr pinned = address(pinned_zeros("pinned"));
  SEE(cuMemcpy(address(host + 8192), address(host), 4));
  SEE(cuMemsetD8(pinned, 1, 4));
  SEE(cuMemcpyDtoD(b, pinned, 4));
  SEE(cuMemcpyHtoD(pinned, host, 4));
  SEE(cuMemcpyDtoH(pointer(pinned + 4090), a, 8));
  SEE(cuMemsetD8(address(host), 1, 4));
  SEE(cuMemcpyDtoD(b, address(host), 4));
  SEE(cuMemcpyHtoD(address(host + 8192), host, 4));
  SEE(cuCtxSynchronize());
  SEE(cuMemcpy2D(nullptr));
  SEE(cuMemcpyHtoD(a, nullptr, 4));
  SEE(cuMemcpyHtoD(b, pointer(a), 4));
}

CUresult try_array(size_t width, size_t height, size_t depth, unsigned flags, int format = 1, unsigned channels = 1) {
  const CUDA_ARRAY3D_DESCRIPTOR shape{width, height, depth, as{format}, channels, flags};
  CUarray array{};
  const CUresult result = cuArray3DCreate(&array, &shape);
  if (result == CUDA_SUCCESS) cuArrayDestroy(array);
  return result;
}

const char* const kTexturePtx = R"(
.entry fetch(.param .u64 at, .param .u64 texture) {
  .reg .u64 a, t; .reg .u32 v<4>;
  ld.param.u64 a, [at]; ld.param.u64 t, [texture];
  tex.2d.v4.u32.f32 {v0, v1, v2, v3}, [t, {1.5, 9.5}];
  st.global.u32 [a], v0;
  ret;
})";

SECTION(textures) {
  enter();
  SEE(try_array(0, 0, 0, 0));
  SEE(try_array(4, 0, 4, 0));
  SEE(try_array(131073, 0, 0, 0));
  SEE(try_array(4, 65537, 0, 0));
  SEE(try_array(4, 4, 16385, 0));
  EACH(channels, 0, 2, 3, 4, 5) SEE(try_array(4, 4, 0, 0, 1, channels));
  EACH(format, 0, 2, 4, 0x10, 0x20) SEE(try_array(4, 4, 0, 0, format));
  EACH(flags, 1, 2, 4, 5, 8, 0x10000) EACH(depth, 0, 6, 12) SEE(try_array(4, 4, depth, flags));
  SEE(try_array(4, 0, 3, CUDA_ARRAY3D_LAYERED));
  SEE(try_array(4, 8, 6, CUDA_ARRAY3D_CUBEMAP));
  CUDA_ARRAY3D_DESCRIPTOR shape{8, 4, 0, CU_AD_FORMAT_UNSIGNED_INT32, 1, 0};
  NEW(CUarray, array, cuArray3DCreate(&array, &shape));
  SEE(cuMemcpyHtoA(array, 0, ramp(), 33));
  SEE(cuMemcpyHtoA(array, 1, ramp(), 4));
  SEE(cuMemcpyHtoA(array, 0, ramp(), 3));
  CUDA_MEMCPY2D rows{};
  rows.srcMemoryType = CU_MEMORYTYPE_HOST;
  rows.srcHost = ramp();
  rows.dstMemoryType = CU_MEMORYTYPE_ARRAY;
  rows.dstArray = array;
  rows.srcPitch = rows.WidthInBytes = 32;
  rows.Height = 4;
  VARY(rows, Height = 5, cuMemcpy2D(&rows));
  VARY(rows, dstXInBytes = 4, cuMemcpy2D(&rows));
  VARY(rows, WidthInBytes = 30, cuMemcpy2D(&rows));
  SEE(cuMemcpy2D(&rows));
  SEE(cuMemcpyAtoH(out_as<unsigned char[4]>(), array, 4, 4));
  SEE(cuArrayGetPlane(sink, array, 0));
  SEE(cuArrayGetSparseProperties(sink, array));
  SEE(cuArrayGetMemoryRequirements(sink, array, 0));
  EACH(levels, 0, 2, 9) {
    NEW(CUmipmappedArray, mipmap, cuMipmappedArrayCreate(&mipmap, &shape, levels));
    RANGE(level, 0, 4) {
      NEW(CUarray, image, cuMipmappedArrayGetLevel(&image, mipmap, level));
      CUDA_ARRAY_DESCRIPTOR size{};
      if (image != nullptr && cuArrayGetDescriptor(&size, image) == CUDA_SUCCESS) {
        see("size", show(size.Width) + " by " + show(size.Height));
      }
    }
  }
  CUDA_RESOURCE_DESC resource{};
  resource.res.array.hArray = array;
  CUDA_TEXTURE_DESC sampler{};
  sampler.flags = CU_TRSF_READ_AS_INTEGER;
  NEW(CUtexObject, texture, cuTexObjectCreate(&texture, &resource, &sampler, nullptr));
  CUdeviceptr result = zeros("result", 8192);
  void* arguments[] = {&result, &texture};
  SEE(cuLaunchKernel(function("fetch", load(ptx_with(kTexturePtx))), 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
  SEE(bytes(result, 4));
  CUDA_TEXTURE_DESC stored{};
  SEE(cuTexObjectGetTextureDesc(&stored, texture));
  SEE(stored.addressMode);
  SEE(stored.flags);
  SEE(stored.maxAnisotropy);
  SEE(cuTexObjectGetResourceViewDesc(sink, texture));
  CUDA_RESOURCE_VIEW_DESC view{};
  const auto create = [&](bool viewed = false) {
    return cuTexObjectCreate(sink, &resource, &sampler, viewed ? &view : nullptr);
  };
  VARY(sampler, filterMode = CU_TR_FILTER_MODE_LINEAR, create());
  VARY(sampler, filterMode = as{9}, create());
  VARY(sampler, addressMode[0] = as{9}, create());
  VARY(sampler, flags = 0, create());
  VARY(sampler, flags = 0x1000, create());
  VARY(resource, flags = 1, create());
  VARY(resource, resType = as{9}, create());
  view.width = 8;
  view.height = 4;
  EACH(format, 0, 1, 3, 0x16, 0x17) VARY(view, format = as{format}, create(true));
  view.format = CU_RES_VIEW_FORMAT_FLOAT_1X32;
  VARY(view, width = 4, create(true));
  VARY(view, lastLayer = 1, create(true));
  NEW(CUsurfObject, surface, cuSurfObjectCreate(&surface, &resource));
  SEE(cuSurfObjectGetResourceDesc(sink, surface));
  resource = {CU_RESOURCE_TYPE_LINEAR, {}, 0};
  resource.res.linear = {result, CU_AD_FORMAT_FLOAT, 1, 1024};
  SEE(create());
  SEE(create(true));
  SEE(cuSurfObjectCreate(sink, &resource));
  EACH(offset, 4, 16, 256, 512) VARY(resource, res.linear.devPtr += offset, create());
  EACH(size, size_t{0}, size_t{6}, size_t{8196}, kAbsurd) VARY(resource, res.linear.sizeInBytes = size, create());
  VARY(resource, res.linear.numChannels = 3, create());
  VARY(resource, res.linear.devPtr = 0, create());
  resource.resType = CU_RESOURCE_TYPE_PITCH2D;
  resource.res.pitch2D = {result, CU_AD_FORMAT_FLOAT, 1, 10, 4, 64};
  EACH(pitch, 32, 48, 64, 4096) VARY(resource, res.pitch2D.pitchInBytes = pitch, create());
  VARY(resource, res.pitch2D.devPtr += 32, create());
  SEE(cuTexObjectDestroy(texture));
  SEE(cuTexObjectDestroy(0));
  SEE(cuSurfObjectDestroy(0));
  SEE(cuArrayDestroy(nullptr));
  SEE(cuTexObjectCreate(sink, &resource, nullptr, nullptr));
}

struct Tensor {
  CUdeviceptr base = 0;
  int type = CU_TENSOR_MAP_DATA_TYPE_FLOAT32;
  unsigned rank = 3;
  cuuint64_t sizes[6] = {64, 64, 2, 1, 1, 1};
  cuuint64_t strides[6] = {256, 16384, 32768, 32768, 32768, 32768};
  cuuint32_t box[6] = {8, 8, 1, 1, 1, 1};
  cuuint32_t steps[6] = {1, 1, 1, 1, 1, 1};
  int lower[3] = {}, upper[3] = {};
  unsigned channels = 8, pixels = 8;
  int interleave = 0, swizzle = 0, promotion = 0, fill = 0;
};

SECTION(tensor_maps) {
  enter();
  Tensor t{.base = zeros("base", 32768)};
  alignas(128) static char room[256];
  auto* map = reinterpret_cast<CUtensorMap*>(room);
  const auto encode = [&](bool im2col) {
    return im2col ? cuTensorMapEncodeIm2col(map, as{t.type}, t.rank, pointer(t.base), t.sizes, t.strides, t.lower,
                                            t.upper, t.channels, t.pixels, t.steps, as{t.interleave}, as{t.swizzle},
                                            as{t.promotion}, as{t.fill})
                  : cuTensorMapEncodeTiled(map, as{t.type}, t.rank, pointer(t.base), t.sizes, t.strides, t.box, t.steps,
                                           as{t.interleave}, as{t.swizzle}, as{t.promotion}, as{t.fill});
  };
  EACH(im2col, false, true) {
    RANGE(rank, 0, 6) VARY(t, rank = rank, encode(im2col));
    EACH(type, 0, 6, 8, 12, 13, 15, 16) VARY(t, type = type, encode(im2col));
    EACH(offset, 8, 16) VARY(t, base += offset, encode(im2col));
    VARY(t, base = 0, encode(im2col));
    VARY(t, base = address(ramp()), encode(im2col));
    EACH(size, 0ll, 1ll, 1ll << 32, (1ll << 32) + 1) VARY(t, sizes[2] = size, encode(im2col));
    EACH(stride, 0ll, 16ll, 264ll, 1ll << 40) VARY(t, strides[0] = stride, encode(im2col));
    EACH(step, 0, 8, 9) RANGE(axis, 0, 1) VARY(t, steps[axis] = step, encode(im2col));
    RANGE(promotion, 3, 4) VARY(t, promotion = promotion, encode(im2col));
    RANGE(fill, 1, 2) VARY(t, fill = fill, encode(im2col));
    t.type = CU_TENSOR_MAP_DATA_TYPE_INT32;
    VARY(t, fill = 1, encode(im2col));
    t.type = CU_TENSOR_MAP_DATA_TYPE_FLOAT32;
    EACH(inner, 0, 3, 4, 8, 16, 64, 260) EACH(swizzle, 0, 1, 3, 4) {
      t.swizzle = swizzle;
      t.box[0] = t.channels = inner;
      SEE(encode(im2col));
    }
    t.box[0] = t.channels = 8;
    RANGE(swizzle, 0, 2) RANGE(interleave, 1, 3) {
      t.swizzle = swizzle;
      VARY(t, interleave = interleave, encode(im2col));
    }
    t.swizzle = 0;
  }
  EACH(size, 0, 256, 257) VARY(t, box[1] = size, encode(false));
  t.box[0] = 256;
  EACH(size, 227, 228, 229, 256) VARY(t, box[1] = size, encode(false));
  t.box[0] = 8;
  EACH(pixels, 0, 1024, 1025) VARY(t, pixels = pixels, encode(true));
  EACH(corner, -32769, -32768, 63, 64) VARY(t, lower[0] = corner, encode(true));
  SEE(encode(false));
  EACH(offset, 8, 16) SEE(cuTensorMapReplaceAddress(map, pointer(t.base + offset)));
  SEE(cuTensorMapReplaceAddress(map, nullptr));
  map = reinterpret_cast<CUtensorMap*>(room + 32);
  EACH(misaligned_by, 32) SEE(encode(false));
}

}  // namespace
}  // namespace survey
