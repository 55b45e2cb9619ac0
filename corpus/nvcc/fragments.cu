// Products through the wmma API: c = alpha * a * b + beta * c, where each warp of a block has the next rows.
#include <cuda_bf16.h>
#include <mma.h>

#include <type_traits>

using namespace nvcuda::wmma;

template <int M, int N, int K, class Element, class LayoutOfB, class Stored, class Sum>
__device__ void gemm(const Stored* a, const Stored* b, Sum* c, int k, Sum alpha, Sum beta) {
  const int row = threadIdx.x / 32 * M;
  fragment<accumulator, M, N, K, Sum> total, old;
  fill_fragment(total, Sum(0));
  for (int start = 0; start < k; start += K) {
    fragment<matrix_a, M, N, K, Element, row_major> left;
    fragment<matrix_b, M, N, K, Element, LayoutOfB> right;
    constexpr bool kByRows = std::is_same_v<LayoutOfB, row_major>;
    load_matrix_sync(left, a + row * k + start, k);
    load_matrix_sync(right, b + (kByRows ? start * N : start), kByRows ? N : k);
    if constexpr (std::is_same_v<Element, precision::tf32>) {
      for (float& value : left.x) value = __float_to_tf32(value);
      for (float& value : right.x) value = __float_to_tf32(value);
    }
    mma_sync(total, left, right, total);
  }
  load_matrix_sync(old, c + row * N, N, mem_row_major);
  for (int i = 0; i < total.num_elements; ++i) total.x[i] = alpha * total.x[i] + beta * old.x[i];
  store_matrix_sync(c + row * N, total, N, mem_row_major);
}

extern "C" __global__ void wmma_f16(const half* a, const half* b, half* c, int k, half alpha, half beta) {
  gemm<16, 16, 16, half, row_major>(a, b, c, k, alpha, beta);
}
extern "C" __global__ void wmma_bf16(const nv_bfloat16* a, const nv_bfloat16* b, float* c, int k, float alpha,
                                     float beta) {
  gemm<32, 8, 16, nv_bfloat16, col_major>(a, b, c, k, alpha, beta);
}
extern "C" __global__ void wmma_tf32(const float* a, const float* b, float* c, int k, float alpha, float beta) {
  gemm<16, 16, 8, precision::tf32, row_major>(a, b, c, k, alpha, beta);
}
extern "C" __global__ void wmma_s8(const signed char* a, const signed char* b, int* c, int k, int alpha, int beta) {
  gemm<8, 32, 16, signed char, col_major>(a, b, c, k, alpha, beta);
}
extern "C" __global__ void wmma_f64(const double* a, const double* b, double* c, int k, double alpha, double beta) {
  gemm<8, 8, 4, double, col_major>(a, b, c, k, alpha, beta);
}
