// The combinations of types that the Ex routines of level 1 take.
#pragma once

#include "dropin/cublas/elements.h"

namespace ptxrun::cublas {

/// The type in which a GPU computes on such vectors. Refuses a type that they cannot have.
inline cudaDataType execution_type_of(cudaDataType type) {
  if (is_16_bit_float(type)) return CUDA_R_32F;
  require_support(is_among(type, {CUDA_R_32F, CUDA_R_64F, CUDA_C_32F, CUDA_C_64F}), "a vector cannot have this type");
  return type;
}

inline void require_types(bool are_supported) {
  require_support(are_supported, "this combination of types is not supported");
}

inline void require_no_fp8(std::initializer_list<cudaDataType> types) {
  for (const cudaDataType type : types) require(!is_fp8(type), "only cuBLASLt takes 8-bit floats");
}

}  // namespace ptxrun::cublas
