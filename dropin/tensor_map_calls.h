// The tensor map that each of the Driver API's encoding calls describes. They take the call's own arguments, and throw
// BadInput.
#pragma once

#include <cuda.h>

#include <algorithm>
#include <bit>

#include "interp/isa/tensor_map.h"
#include "support/errors.h"

namespace ptxrun::dropin {

template <class From, class To>
void copy_axes(const From* from, uint32_t count, isa::TensorMap::ByAxis<To>& to) {
  if (from == nullptr && count > 0) throw BadInput("one of a tensor map's arrays is null");
  std::copy_n(from, count, to.begin());
}

/// The fields that all kinds of map have.
inline isa::TensorMap map_with_no_box(CUtensorMapDataType type, cuuint32_t rank, void* address, const cuuint64_t* sizes,
                                      const cuuint64_t* strides, const cuuint32_t* steps,
                                      CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                      CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
  using isa::TensorMap;
  if (rank == 0 || rank > TensorMap::kMaxRank) throw BadInput("a tensor map has 1 to 5 axes");
  if (promotion > CU_TENSOR_MAP_L2_PROMOTION_L2_256B || fill > CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA)
    throw BadInput("a tensor map's promotion or fill is unknown");
  const auto& elements = TensorMap::kElements;
  TensorMap map;
  map.address = std::bit_cast<uint64_t>(address);
  map.rank = rank;
  map.element = static_cast<uint32_t>(
      std::ranges::find(elements, static_cast<int>(type), &TensorMap::Element::driver_code) - elements.begin());
  map.interleave = interleave;
  map.set_driver_swizzle(swizzle);
  map.fills_with_nan = fill != CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE;
  copy_axes(sizes, rank, map.sizes);
  copy_axes(strides, rank - 1, map.strides);
  copy_axes(steps, rank, map.steps);
  return map;
}

inline isa::TensorMap tiled_map(CUtensorMapDataType type, cuuint32_t rank, void* address, const cuuint64_t* sizes,
                                const cuuint64_t* strides, const cuuint32_t* box, const cuuint32_t* steps,
                                CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
  isa::TensorMap map =
      map_with_no_box(type, rank, address, sizes, strides, steps, interleave, swizzle, promotion, fill);
  copy_axes(box, rank, map.box);
  return map;
}

inline isa::TensorMap im2col_map(CUtensorMapDataType type, cuuint32_t rank, void* address, const cuuint64_t* sizes,
                                 const cuuint64_t* strides, const int* lower, const int* upper, cuuint32_t channels,
                                 cuuint32_t pixels, const cuuint32_t* steps, CUtensorMapInterleave interleave,
                                 CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion,
                                 CUtensorMapFloatOOBfill fill) {
  isa::TensorMap map =
      map_with_no_box(type, rank, address, sizes, strides, steps, interleave, swizzle, promotion, fill);
  map.is_im2col = true;
  map.box[0] = channels;
  map.pixels = pixels;
  copy_axes(lower, std::max(rank, 2U) - 2, map.lower_corner);
  copy_axes(upper, std::max(rank, 2U) - 2, map.upper_corner);
  return map;
}

inline isa::TensorMap wide_im2col_map(CUtensorMapDataType type, cuuint32_t rank, void* address, const cuuint64_t* sizes,
                                      const cuuint64_t* strides, int lower, int upper, cuuint32_t channels,
                                      cuuint32_t pixels, const cuuint32_t* steps, CUtensorMapInterleave interleave,
                                      CUtensorMapIm2ColWideMode mode, CUtensorMapSwizzle swizzle,
                                      CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
  isa::TensorMap map =
      map_with_no_box(type, rank, address, sizes, strides, steps, interleave, swizzle, promotion, fill);
  if (mode > CU_TENSOR_MAP_IM2COL_WIDE_MODE_W128) throw BadInput("a tensor map's mode is unknown");
  map.is_im2col = map.is_wide = true;
  map.box[0] = channels;
  map.pixels = mode == CU_TENSOR_MAP_IM2COL_WIDE_MODE_W ? pixels : isa::TensorMap::kWidePixels;
  map.lower_corner[0] = lower;
  map.upper_corner[0] = upper;
  return map;
}

}  // namespace ptxrun::dropin
