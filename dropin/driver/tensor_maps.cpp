// Encoding tensor maps.
#include <algorithm>
#include <functional>

#include "dropin/driver/api.h"
#include "dropin/tensor_map_calls.h"

using namespace ptxrun;
using namespace ptxrun::dropin;
using isa::TensorMap;

namespace {

void store(const TensorMap& map, CUtensorMap* encoded) {
  if (const auto problem = map.problem()) throw BadInput(*problem);
  if (const auto problem = map.unsupported_on(device_profile().architecture)) throw BadInput(*problem);
  uint64_t box_bits = map.is_padded() ? 8 : map.element_bits();
  for (uint32_t axis = 0; axis < map.rank; ++axis) box_bits *= std::max(map.box[axis] / map.steps[axis], 1U);
  if (box_bits / 8 > device_limits().shared_bytes_per_multiprocessor())
    throw BadInput("a tensor map's box is larger than shared memory");
  store_as(reinterpret_cast<std::byte*>(encoded), map.encode());
}

CUresult encode(CUtensorMap* encoded, const std::function<TensorMap()>& describe) {
  return in_context([&] {
    if (device_profile().architecture.sm < 90)
      refuse(CUDA_ERROR_NOT_SUPPORTED, "tensor maps need sm_90 or later; --gpu chooses the GPU");
    require(encoded != nullptr);
    store(describe(), encoded);
  });
}

}  // namespace

CUresult cuTensorMapEncodeTiled(CUtensorMap* encoded, CUtensorMapDataType type, cuuint32_t rank, void* address,
                                const cuuint64_t* sizes, const cuuint64_t* strides, const cuuint32_t* box,
                                const cuuint32_t* steps, CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
  return encode(encoded, [&] {
    return tiled_map(type, rank, address, sizes, strides, box, steps, interleave, swizzle, promotion, fill);
  });
}

CUresult cuTensorMapEncodeIm2col(CUtensorMap* encoded, CUtensorMapDataType type, cuuint32_t rank, void* address,
                                 const cuuint64_t* sizes, const cuuint64_t* strides, const int* lower, const int* upper,
                                 cuuint32_t channels, cuuint32_t pixels, const cuuint32_t* steps,
                                 CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                 CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
  return encode(encoded, [&] {
    return im2col_map(type, rank, address, sizes, strides, lower, upper, channels, pixels, steps, interleave, swizzle,
                      promotion, fill);
  });
}

CUresult cuTensorMapEncodeIm2colWide(CUtensorMap* encoded, CUtensorMapDataType type, cuuint32_t rank, void* address,
                                     const cuuint64_t* sizes, const cuuint64_t* strides, int lower, int upper,
                                     cuuint32_t channels, cuuint32_t pixels, const cuuint32_t* steps,
                                     CUtensorMapInterleave interleave, CUtensorMapIm2ColWideMode mode,
                                     CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion,
                                     CUtensorMapFloatOOBfill fill) {
  return encode(encoded, [&] {
    return wide_im2col_map(type, rank, address, sizes, strides, lower, upper, channels, pixels, steps, interleave, mode,
                           swizzle, promotion, fill);
  });
}

CUresult cuTensorMapReplaceAddress(CUtensorMap* encoded, void* address) {
  return in_context([&] {
    require(encoded != nullptr && address != nullptr);
    TensorMap map = TensorMap::decode(reinterpret_cast<const std::byte*>(encoded));
    map.address = std::bit_cast<uint64_t>(address);
    store(map, encoded);
  });
}
