#pragma once

#include <cstdint>

namespace ptxrun::numerics {

/// How a tensor core adds the products of one input format. docs/internals/tensor-cores.md defines the terms.
struct TensorAdder {
  uint8_t products_per_step;  ///< At most 32.
  uint8_t kept_bits;          ///< The fraction bits that a term keeps once it is aligned to the greatest exponent.
  int16_t least_f32_exponent;
  int16_t least_f16_exponent;
};

struct TensorArithmetic {
  TensorAdder half;  ///< For f16 and bf16.
  TensorAdder tf32;
  TensorAdder fp8;
  bool has_fp8_mma;  ///< Without it, `mma` converts fp8 to f16, and only `wgmma` uses the fp8 adder.
};

}  // namespace ptxrun::numerics
