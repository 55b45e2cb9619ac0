// D = A * B + C, as a tensor core computes it. docs/internals/tensor-cores.md describes the arithmetic.
#pragma once

#include "interp/numerics/convert.h"
#include "interp/numerics/host_level.h"
#include "interp/numerics/matrix.h"
#include "interp/numerics/tensor_arithmetic.h"

namespace ptxrun::numerics {

struct MmaMode {
  enum class Method : uint8_t {
    kFused,        ///< The tensor core's own sum of aligned products.
    kThroughHalf,  ///< mma on fp8, which the compiler builds from f16 products.
    kGrouped,      ///< The kinds mxf4 and mxf4nvf4, which sum groups of products exactly and then scale them.
    kScalar,       ///< mma.m8n8k4 on f16, which the compiler builds from f32 arithmetic.
    kChain,        ///< f64
    kInteger,
    kAndCount,  ///< For these two, an element is 32 of the manual's.
    kXorCount,
  };

  enum class Scale : uint8_t { kUe8m0, kUe4m3 };

  Method method = Method::kFused;
  Scale scale = Scale::kUe8m0;  ///< The format of the factors' scales, if they have any.
  Format a, b, c, d;
  IntegerFormat integer_a, integer_b;
  Rounding rounding = Rounding::kNearestEven;
  TensorAdder adder = {};  ///< For kThroughHalf, that of f16.
  bool saturate = false;
  bool negate = false;  ///< The product, not C.
  HostLevel host_level = HostLevel::kReference;
};

/// Replaces C with D. The count of its columns is a multiple of 8.
void multiply_accumulate(const Factors& factors, Matrix& sums, const MmaMode& mode);
/// The same without the fast path of dense_tile.h.
void multiply_without_tiles(const Factors& factors, Matrix& sums, const MmaMode& mode);

/// A tf32 lies in the upper bits of its word. This moves each element to the lower ones, where a Format has its bits.
inline void unpack_tf32(Matrix& words) {
  for (uint64_t& element : words.elements) element >>= 32 - kTf32.width();
}

}  // namespace ptxrun::numerics
