// The general matrix product, in all its batched and mixed-precision forms.
#include "dropin/cublas/blas/call.h"
#include "dropin/cublas/blas/vector_types.h"

namespace ptxrun::cublas {
namespace {

struct Gemm {
  Matrix a, b, c;
  Index count;
};

Gemm gemm_of(cublasOperation_t op_a, cublasOperation_t op_b, Index m, Index n, Index k, Pointer a, Index lda, Pointer b,
             Index ldb, Pointer c, Index ldc, Index count) {
  require(count >= 0, "the batch count is negative");
  return {operand("A", a, op_a, m, k, lda), operand("B", b, op_b, k, n, ldb), full("C", c, m, n, ldc), count};
}

void launch_gemm(const Call& call, const Gemm& gemm, Pointer alpha, Pointer beta, Precision precision) {
  if (gemm.c.is_empty() || gemm.count == 0) return;
  int* const bits = real_type_of(precision.sums) == CUDA_R_64F ? call.handle.mantissa_bits : nullptr;
  call.launch([=, by = call.factor("alpha", alpha), kept = call.factor("beta", beta)](Device& device) {
    // Without a product to compute, the arrays of pointers to A and B may be null.
    const bool reads = gemm.a.width() > 0 && device.get<Complex>(by) != 0.0;
    for (Index i = 0; i < gemm.count; ++i) {
      multiply(device, by, reads ? device.member(gemm.a, i) : gemm.a, reads ? device.member(gemm.b, i) : gemm.b, kept,
               device.member(gemm.c, i), precision);
    }
    if (bits != nullptr) device.put(vector("the count of mantissa bits", bits, 1), -1);
  });
}

Gemm with_strides(const Gemm& gemm, Index a, Index b, Index c) {
  return {gemm.a.strided(a), gemm.b.strided(b), gemm.c.strided(c), gemm.count};
}

void gemm_strided(const Call& call, cublasOperation_t op_a, cublasOperation_t op_b, Index m, Index n, Index k,
                  Pointer alpha, Pointer a, Index lda, Index a_stride, Pointer b, Index ldb, Index b_stride,
                  Pointer beta, Pointer c, Index ldc, Index c_stride, Index count) {
  const Gemm gemm = gemm_of(op_a, op_b, m, n, k, a, lda, b, ldb, c, ldc, count);
  launch_gemm(call, with_strides(gemm, a_stride, b_stride, c_stride), alpha, beta, call.precision(alpha.type));
}

void gemm_batched(const Call& call, cublasOperation_t op_a, cublasOperation_t op_b, Index m, Index n, Index k,
                  Pointer alpha, Pointer a, Index lda, Pointer b, Index ldb, Pointer beta, Pointer c, Index ldc,
                  Index count) {
  gemm_strided(call, op_a, op_b, m, n, k, alpha, a, lda, 0, b, ldb, 0, beta, c, ldc, 0, count);
}

void gemm(const Call& call, cublasOperation_t op_a, cublasOperation_t op_b, Index m, Index n, Index k, Pointer alpha,
          Pointer a, Index lda, Pointer b, Index ldb, Pointer beta, Pointer c, Index ldc) {
  gemm_batched(call, op_a, op_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc, 1);
}

/// cublasSgemmEx and cublasCgemmEx.
void gemm_mixed(const Call& call, cublasOperation_t op_a, cublasOperation_t op_b, Index m, Index n, Index k,
                Pointer alpha, const void* a, cudaDataType a_type, Index lda, const void* b, cudaDataType b_type,
                Index ldb, Pointer beta, void* c, cudaDataType c_type, Index ldc) {
  require_types(a_type == b_type && can_multiply(alpha.type, a_type, c_type));
  gemm(call, op_a, op_b, m, n, k, alpha, {a, a_type}, lda, {b, b_type}, ldb, beta, {c, c_type}, ldc);
}

/// Programs in C may still pass a data type where a compute type belongs.
Precision precision_for(const Call& call, cublasComputeType_t compute, cudaDataType c_type) {
  const auto data_type = static_cast<cudaDataType>(compute);
  if (is_among(data_type, {CUDA_R_16F, CUDA_R_32F, CUDA_R_64F, CUDA_R_32I, CUDA_C_32F, CUDA_C_64F})) {
    if (is_complex(c_type) && data_type == CUDA_R_32F) return call.precision(CUDA_C_32F);
    return call.precision(is_complex(c_type) && data_type == CUDA_R_64F ? CUDA_C_64F : real_type_of(data_type));
  }
  const Precision precision = precision_of(compute, is_complex(c_type));
  return compute == CUBLAS_COMPUTE_32F ? call.precision(precision.sums) : precision;
}

void launch_gemm_ex(const Call& call, const Gemm& gemm, const void* alpha, const void* beta,
                    cublasComputeType_t compute, cublasGemmAlgo_t algorithm, Index a_stride = 0, Index b_stride = 0,
                    Index c_stride = 0) {
  const auto& [a, b, c, count] = gemm;
  require((algorithm >= CUBLAS_GEMM_DEFAULT && algorithm <= CUBLAS_GEMM_ALGO23) || algorithm == CUBLAS_GEMM_AUTOTUNE ||
              (algorithm >= CUBLAS_GEMM_DEFAULT_TENSOR_OP && algorithm <= CUBLAS_GEMM_ALGO15_TENSOR_OP),
          "the algorithm is unknown");
  require_types(a.at.type == b.at.type);
  require_no_fp8({a.at.type, c.at.type});
  const Precision precision = precision_for(call, compute, c.at.type);
  require_types(can_multiply(precision.sums, a.at.type, c.at.type));
  if (precision.sums == CUDA_R_32I) {
    require_support(!a.is_transposed || !b.is_transposed || (c.rows | c.columns | a.width() | c.leading) % 4 == 0,
                    "in a product of two transposed matrices of integers, m, n, k and ldc must be multiples of 4");
    require_support((a.leading | b.leading | static_cast<Index>(a.at.address | b.at.address)) % 4 == 0,
                    "in a product of integers, A, B, lda and ldb must be multiples of 4");
  }
  launch_gemm(call, with_strides(gemm, a_stride, b_stride, c_stride), {alpha, precision.sums}, {beta, precision.sums},
              precision);
}

void gemm_ex(const Call& call, cublasOperation_t op_a, cublasOperation_t op_b, Index m, Index n, Index k,
             const void* alpha, const void* a, cudaDataType a_type, Index lda, const void* b, cudaDataType b_type,
             Index ldb, const void* beta, void* c, cudaDataType c_type, Index ldc, cublasComputeType_t compute,
             cublasGemmAlgo_t algorithm) {
  launch_gemm_ex(call, gemm_of(op_a, op_b, m, n, k, {a, a_type}, lda, {b, b_type}, ldb, {c, c_type}, ldc, 1), alpha,
                 beta, compute, algorithm);
}

void gemm_batched_ex(const Call& call, cublasOperation_t op_a, cublasOperation_t op_b, Index m, Index n, Index k,
                     const void* alpha, const void* const* a, cudaDataType a_type, Index lda, const void* const* b,
                     cudaDataType b_type, Index ldb, const void* beta, const void* const* c, cudaDataType c_type,
                     Index ldc, Index count, cublasComputeType_t compute, cublasGemmAlgo_t algorithm) {
  launch_gemm_ex(call, gemm_of(op_a, op_b, m, n, k, {a, a_type}, lda, {b, b_type}, ldb, {c, c_type}, ldc, count), alpha,
                 beta, compute, algorithm);
}

void gemm_strided_ex(const Call& call, cublasOperation_t op_a, cublasOperation_t op_b, Index m, Index n, Index k,
                     const void* alpha, const void* a, cudaDataType a_type, Index lda, Index a_stride, const void* b,
                     cudaDataType b_type, Index ldb, Index b_stride, const void* beta, void* c, cudaDataType c_type,
                     Index ldc, Index c_stride, Index count, cublasComputeType_t compute, cublasGemmAlgo_t algorithm) {
  launch_gemm_ex(call, gemm_of(op_a, op_b, m, n, k, {a, a_type}, lda, {b, b_type}, ldb, {c, c_type}, ldc, count), alpha,
                 beta, compute, algorithm, a_stride, b_stride, c_stride);
}

/// One value for each group of a grouped batch, on the host.
class PerGroup {
 public:
  PerGroup(const int* values) : narrow_(values) {}
  PerGroup(const int64_t* values) : wide_(values) {}
  Index operator[](Index group) const { return wide_ != nullptr ? wide_[group] : (&required(narrow_))[group]; }

 private:
  const int* narrow_ = nullptr;
  const int64_t* wide_ = nullptr;
};

void launch_groups(const Call& call, const cublasOperation_t* op_a, const cublasOperation_t* op_b, PerGroup m,
                   PerGroup n, PerGroup k, Pointer alpha, Pointer a, PerGroup lda, Pointer b, PerGroup ldb,
                   Pointer beta, Pointer c, PerGroup ldc, Index groups, PerGroup sizes, Precision precision) {
  require(groups >= 0, "the number of groups is negative");
  require_support(!call.has_scalars_on_device(), "a grouped batch needs the host's pointer mode");
  // Every group is checked before the first is launched.
  std::vector<Gemm> gemms;
  for (Index i = 0, first = 0; i < groups; first += sizes[i++]) {
    gemms.push_back(gemm_of((&required(op_a))[i], (&required(op_b))[i], m[i], n[i], k[i], a + first, lda[i], b + first,
                            ldb[i], c + first, ldc[i], sizes[i]));
    require(!alpha.is_null() && !beta.is_null(), "the pointer to a scalar is null");
  }
  for (Index i = 0; i < groups; ++i) launch_gemm(call, gemms[static_cast<size_t>(i)], alpha + i, beta + i, precision);
}

void gemm_grouped(const Call& call, const cublasOperation_t* op_a, const cublasOperation_t* op_b, PerGroup m,
                  PerGroup n, PerGroup k, Pointer alpha, Pointer a, PerGroup lda, Pointer b, PerGroup ldb, Pointer beta,
                  Pointer c, PerGroup ldc, Index groups, PerGroup sizes) {
  launch_groups(call, op_a, op_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc, groups, sizes,
                call.precision(alpha.type));
}

void gemm_grouped_ex(const Call& call, const cublasOperation_t* op_a, const cublasOperation_t* op_b, PerGroup m,
                     PerGroup n, PerGroup k, const void* alpha, const void* const* a, cudaDataType a_type, PerGroup lda,
                     const void* const* b, cudaDataType b_type, PerGroup ldb, const void* beta, const void* const* c,
                     cudaDataType c_type, PerGroup ldc, Index groups, PerGroup sizes, cublasComputeType_t compute) {
  const bool suits =
      a_type == CUDA_R_32F
          ? is_among(compute, {CUBLAS_COMPUTE_32F, CUBLAS_COMPUTE_32F_PEDANTIC, CUBLAS_COMPUTE_32F_FAST_TF32})
      : a_type == CUDA_R_64F ? compute == CUBLAS_COMPUTE_64F
                             : is_16_bit_float(a_type) && compute == CUBLAS_COMPUTE_32F;
  require_types(suits && b_type == a_type && c_type == a_type);
  const Precision precision = precision_for(call, compute, c_type);
  launch_groups(call, op_a, op_b, m, n, k, {alpha, precision.sums}, {a, a_type}, lda, {b, b_type}, ldb,
                {beta, precision.sums}, {c, c_type}, ldc, groups, sizes, precision);
}

}  // namespace

#define PTXRUN_EXPORT_GEMM_BATCHES(stem)     \
  PTXRUN_EXPORT(stem##Batched, gemm_batched) \
  PTXRUN_EXPORT(stem##StridedBatched, gemm_strided)
PTXRUN_EXPORT_GEMM_BATCHES(Hgemm)
PTXRUN_EXPORT_GEMM_BATCHES(Cgemm3m)
PTXRUN_EXPORT_SDCZ(gemmBatched, gemm_batched)
PTXRUN_EXPORT_SDCZ(gemmStridedBatched, gemm_strided)
PTXRUN_EXPORT_SDCZ(gemm_v2, gemm)
PTXRUN_EXPORT_ONE_SDCZ(Xt, gemm, gemm)
PTXRUN_EXPORT_CZ(gemm3m, gemm)
PTXRUN_EXPORT(Hgemm, gemm)
PTXRUN_EXPORT(SgemmEx, gemm_mixed)
PTXRUN_EXPORT(CgemmEx, gemm_mixed)
PTXRUN_EXPORT(Cgemm3mEx, gemm_mixed)
PTXRUN_EXPORT_SD(gemmGroupedBatched, gemm_grouped)
PTXRUN_EXPORT(GemmGroupedBatchedEx, gemm_grouped_ex)
PTXRUN_EXPORT_ONE(GemmEx_64, gemm_ex)
PTXRUN_EXPORT_ONE(GemmBatchedEx_64, gemm_batched_ex)
PTXRUN_EXPORT_ONE(GemmStridedBatchedEx_64, gemm_strided_ex)

}  // namespace ptxrun::cublas

// The header overloads these three names, so the macros cannot take their types.
cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m, int n, int k,
                            const void* alpha, const void* a, cudaDataType a_type, int lda, const void* b,
                            cudaDataType b_type, int ldb, const void* beta, void* c, cudaDataType c_type, int ldc,
                            cublasComputeType_t compute, cublasGemmAlgo_t algorithm) {
  return ptxrun::cublas::invoke(ptxrun::cublas::gemm_ex, __func__, handle, op_a, op_b, m, n, k, alpha, a, a_type, lda,
                                b, b_type, ldb, beta, c, c_type, ldc, compute, algorithm);
}

cublasStatus_t cublasGemmBatchedEx(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m, int n,
                                   int k, const void* alpha, const void* const a[], cudaDataType a_type, int lda,
                                   const void* const b[], cudaDataType b_type, int ldb, const void* beta,
                                   void* const c[], cudaDataType c_type, int ldc, int count,
                                   cublasComputeType_t compute, cublasGemmAlgo_t algorithm) {
  return ptxrun::cublas::invoke(ptxrun::cublas::gemm_batched_ex, __func__, handle, op_a, op_b, m, n, k, alpha, a,
                                a_type, lda, b, b_type, ldb, beta, c, c_type, ldc, count, compute, algorithm);
}

cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m,
                                          int n, int k, const void* alpha, const void* a, cudaDataType a_type, int lda,
                                          long long a_stride, const void* b, cudaDataType b_type, int ldb,
                                          long long b_stride, const void* beta, void* c, cudaDataType c_type, int ldc,
                                          long long c_stride, int count, cublasComputeType_t compute,
                                          cublasGemmAlgo_t algorithm) {
  return ptxrun::cublas::invoke(ptxrun::cublas::gemm_strided_ex, __func__, handle, op_a, op_b, m, n, k, alpha, a,
                                a_type, lda, a_stride, b, b_type, ldb, b_stride, beta, c, c_type, ldc, c_stride, count,
                                compute, algorithm);
}
