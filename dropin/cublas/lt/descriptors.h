// cuBLASLt's descriptors. Each lives in the opaque structure that the header declares, which a program may copy.
#pragma once

#include "dropin/cublas/matrix.h"

namespace ptxrun::cublas {

/// The value of a type attribute that has not been set.
constexpr int32_t kDefaultType = -1;

struct Layout {
  cudaDataType type = CUDA_R_32F;
  cublasLtOrder_t order = CUBLASLT_ORDER_COL;
  Index rows = 0, columns = 0, leading = 0;
  int32_t batch_count = 1;
  cublasLtBatchMode_t batch_mode = CUBLASLT_BATCH_MODE_STRIDED;
  Index batch_stride = 0;
  Index plane_offset = 0;

  /// Refuses a layout that contradicts itself. Unless `checks_leading`, columns may overlap, as when one is broadcast.
  Matrix matrix_at(const char* name, const void* address, bool checks_leading = true) const;
};

struct Scaling {
  const void* factors = nullptr;
  cublasLtMatmulMatrixScale_t mode = CUBLASLT_MATMUL_MATRIX_SCALE_SCALAR_32F;
};

struct Operation {
  cublasComputeType_t compute = CUBLAS_COMPUTE_32F;
  cudaDataType scale_type = CUDA_R_32F;
  cublasLtPointerMode_t pointer_mode = CUBLASLT_POINTER_MODE_HOST;
  cublasOperation_t op_a = CUBLAS_OP_N, op_b = CUBLAS_OP_N, op_c = CUBLAS_OP_N;
  cublasFillMode_t fill_mode = CUBLAS_FILL_MODE_FULL;
  uint32_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  int32_t bias_type = kDefaultType, aux_type = kDefaultType;
  int32_t multiprocessors = 0, undocumented = 0;
  int8_t accumulates_fast = 0;
  void *bias = nullptr, *aux = nullptr;
  Index bias_stride = 0, aux_leading = 0, aux_stride = 0, alpha_stride = 0;
  Scaling a = {}, b = {}, c = {}, d = {}, d_out = {}, aux_scaling = {};
  void *d_amax = nullptr, *aux_amax = nullptr;
  const cublasLtEmulationDescOpaque_t* emulation = nullptr;
};

struct Transform {
  cudaDataType scale_type = CUDA_R_32F;
  cublasLtPointerMode_t pointer_mode = CUBLASLT_POINTER_MODE_HOST;
  cublasOperation_t op_a = CUBLAS_OP_N, op_b = CUBLAS_OP_N;
};

// The remaining three only steer NVIDIA's choice of kernels, but for `mantissa_bits` and the alignments.
struct Emulation {
  int32_t strategy = 0, special_values = CUDA_EMULATION_SPECIAL_VALUES_SUPPORT_DEFAULT;
  int32_t mantissa_control = 0, most_mantissa_bits = 0, mantissa_offset = 0;
  int* mantissa_bits = nullptr;
};

struct Preference {
  uint32_t search_mode = CUBLASLT_SEARCH_BEST_FIT, reduction_schemes = CUBLASLT_REDUCTION_SCHEME_MASK;
  uint32_t a_alignment = 256, b_alignment = 256, c_alignment = 256, d_alignment = 256;
  float most_waves = 0;
  uint64_t workspace_bytes = 0, implementations = UINT64_MAX;
};

struct Algorithm {
  int32_t id = 0, tile = 0, splits = 1, reduction_scheme = 0, swizzling = 0, custom_option = 0, stages = 0;
  uint16_t inner_shape = 0, cluster_shape = 0;
};

Layout descriptor_of(const cublasLtMatrixLayoutOpaque_t* opaque);
Operation descriptor_of(const cublasLtMatmulDescOpaque_t* opaque);
Transform descriptor_of(const cublasLtMatrixTransformDescOpaque_t* opaque);
Emulation descriptor_of(const cublasLtEmulationDescOpaque_t* opaque);
Preference descriptor_of(const cublasLtMatmulPreferenceOpaque_t* opaque);
Algorithm descriptor_of(const cublasLtMatmulAlgo_t* opaque);
void initialize(cublasLtMatmulAlgo_t* opaque, const Algorithm& algorithm);

/// Answers a query for an attribute. A size of 0 asks only for the size that is needed.
void give_attribute(std::span<const std::byte> value, void* buffer, size_t size, size_t* written);

/// Any handle will do, one of cuBLAS too, since a product needs no state.
inline void require_handle(cublasLtHandle_t handle) {
  require(handle != nullptr, "the handle is null", CUBLAS_STATUS_NOT_INITIALIZED);
}

}  // namespace ptxrun::cublas
