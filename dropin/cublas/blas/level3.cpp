// Products with symmetric, Hermitian and triangular matrices, and triangular solves.
#include "dropin/cublas/blas/call.h"
#include "dropin/cublas/blas/vector_types.h"

namespace ptxrun::cublas {
namespace {

using enum Matrix::Symmetry;

/// c = alpha a b + beta c, or alpha b a + beta c from the right. `a` is square.
void multiply_from(const Call& call, cublasSideMode_t side, Pointer alpha, const Matrix& a, const Matrix& b,
                   const Factor& beta, const Matrix& c) {
  call.launch([=, left = is_left(side), by = call.factor("alpha", alpha)](Device& device) {
    multiply(device, by, left ? a : b, left ? b : a, beta, c, {c.at.type});
  });
}

Matrix square_on(cublasSideMode_t side, Pointer a, Index m, Index n, Index lda) {
  const Index size = is_left(side) ? m : n;
  return full("A", a, size, size, lda);
}

template <Matrix::Symmetry kKind>
void symm(const Call& call, cublasSideMode_t side, cublasFillMode_t part, Index m, Index n, Pointer alpha, Pointer a,
          Index lda, Pointer b, Index ldb, Pointer beta, Pointer c, Index ldc) {
  const Matrix square = square_on(side, a, m, n, lda).mirrored(part, kKind), other = full("B", b, m, n, ldb),
               result = full("C", c, m, n, ldc);
  if (!result.is_empty()) multiply_from(call, side, alpha, square, other, call.factor("beta", beta), result);
}

void spmm(const Call& call, cublasSideMode_t side, cublasFillMode_t part, Index m, Index n, Pointer alpha, Pointer a,
          Pointer b, Index ldb, Pointer beta, Pointer c, Index ldc) {
  const Matrix square = packed("AP", a, is_left(side) ? m : n).mirrored(part, kSymmetric),
               other = full("B", b, m, n, ldb), result = full("C", c, m, n, ldc);
  if (!result.is_empty()) multiply_from(call, side, alpha, square, other, call.factor("beta", beta), result);
}

void trmm(const Call& call, cublasSideMode_t side, cublasFillMode_t part, cublasOperation_t op,
          cublasDiagType_t diagonal, Index m, Index n, Pointer alpha, Pointer a, Index lda, Pointer b, Index ldb,
          Pointer c, Index ldc) {
  const Matrix square = square_on(side, a, m, n, lda).triangle(part, diagonal).under(op),
               other = full("B", b, m, n, ldb), result = full("C", c, m, n, ldc);
  if (!result.is_empty()) multiply_from(call, side, alpha, square, other, Complex(0), result);
}

void trsm_batched(const Call& call, cublasSideMode_t side, cublasFillMode_t part, cublasOperation_t op,
                  cublasDiagType_t diagonal, Index m, Index n, Pointer alpha, Pointer a, Index lda, Pointer b,
                  Index ldb, Index count) {
  // From the right, x a = b is solved as its transpose.
  const cublasOperation_t flip = is_left(side) ? CUBLAS_OP_N : CUBLAS_OP_T;
  const Matrix square = square_on(side, a, m, n, lda).triangle(part, diagonal).under(op).under(flip),
               sides = full("B", b, m, n, ldb).under(flip);
  require(count >= 0, "the batch count is negative");
  if (sides.is_empty() || count == 0) return;
  call.launch([=, factor = call.factor("alpha", alpha)](Device& device) {
    with_field(b.type, [&]<class T> {
      const T by = device.get<T>(factor);
      for (Index i = 0; i < count; ++i) {
        const Matrix place = device.member(sides, i);
        Dense<T> x = device.load_times(by, place);
        if (by != T(0))
          solve_triangular(device.load<T>(device.member(square, i)),
                           (part == CUBLAS_FILL_MODE_UPPER) != square.is_transposed, x, device.cores());
        device.store(place, x);
      }
    });
  });
}

void trsm(const Call& call, cublasSideMode_t side, cublasFillMode_t part, cublasOperation_t op,
          cublasDiagType_t diagonal, Index m, Index n, Pointer alpha, Pointer a, Index lda, Pointer b, Index ldb) {
  trsm_batched(call, side, part, op, diagonal, m, n, alpha, a, lda, b, ldb, 1);
}

/// c = alpha op(a) op(b)' + beta c, where ' is the transpose or the conjugate transpose. With `kAddsMirror`, it adds
/// the mirror image of the first term too.
template <Matrix::Symmetry kKind, bool kAddsMirror>
void syr2k(const Call& call, cublasFillMode_t part, cublasOperation_t op, Index n, Index k, Pointer alpha, Pointer a,
           Index lda, Pointer b, Index ldb, Pointer beta, Pointer c, Index ldc) {
  constexpr cublasOperation_t kMirror = kKind == kHermitian ? CUBLAS_OP_C : CUBLAS_OP_T;
  if (op == CUBLAS_OP_C || op == CUBLAS_OP_T) op = kMirror;
  const Matrix left = operand("A", a, op, n, k, lda),
               right = operand(a.address == b.address ? "A" : "B", b, op, n, k, ldb);
  const Matrix result = full("C", c, n, n, ldc).mirrored(part, kKind);
  if (result.is_empty()) return;
  call.launch([=, by = call.factor("alpha", alpha), kept = call.factor("beta", beta)](Device& device) {
    with_sum_type(c.type, [&]<class T> {
      const T factor = device.get<T>(by), rest = device.get<T>(kept);
      if (factor == T(0) && rest == T(1)) return;
      Dense<T> sum = device.load_times(rest, result);
      add_product(device, factor, left, right.under(kMirror), sum);
      if (kAddsMirror)
        add_product(device, kKind == kHermitian ? conjugate(factor) : factor, right, left.under(kMirror), sum);
      device.store(result, sum);
    });
  });
}

template <Matrix::Symmetry kKind>
void syrk(const Call& call, cublasFillMode_t part, cublasOperation_t op, Index n, Index k, Pointer alpha, Pointer a,
          Index lda, Pointer beta, Pointer c, Index ldc) {
  syr2k<kKind, false>(call, part, op, n, k, alpha, a, lda, a, lda, beta, c, ldc);
}

template <Matrix::Symmetry kKind>
void syrk_ex(const Call& call, cublasFillMode_t part, cublasOperation_t op, Index n, Index k, Pointer alpha,
             const void* a, cudaDataType a_type, Index lda, Pointer beta, void* c, cudaDataType c_type, Index ldc) {
  require_no_fp8({a_type, c_type});
  require_types(a_type == CUDA_C_32F && c_type == CUDA_C_32F);
  syrk<kKind>(call, part, op, n, k, alpha, {a, a_type}, lda, beta, {c, c_type}, ldc);
}

}  // namespace

#define PTXRUN_EXPORT_WITH_XT(types, stem, version, ...) \
  PTXRUN_EXPORT_##types(stem##version, __VA_ARGS__) PTXRUN_EXPORT_ONE_##types(Xt, stem, __VA_ARGS__)
PTXRUN_EXPORT_WITH_XT(SDCZ, symm, _v2, symm<kSymmetric>)
PTXRUN_EXPORT_WITH_XT(CZ, hemm, _v2, symm<kHermitian>)
PTXRUN_EXPORT_ONE_SDCZ(Xt, spmm, spmm)
PTXRUN_EXPORT_WITH_XT(SDCZ, trmm, _v2, trmm)
PTXRUN_EXPORT_WITH_XT(SDCZ, trsm, _v2, trsm)
PTXRUN_EXPORT_SDCZ(trsmBatched, trsm_batched)
PTXRUN_EXPORT_WITH_XT(SDCZ, syrk, _v2, syrk<kSymmetric>)
PTXRUN_EXPORT_WITH_XT(CZ, herk, _v2, syrk<kHermitian>)
PTXRUN_EXPORT_WITH_XT(SDCZ, syrkx, , syr2k<kSymmetric, false>)
PTXRUN_EXPORT_WITH_XT(CZ, herkx, , syr2k<kHermitian, false>)
PTXRUN_EXPORT_WITH_XT(SDCZ, syr2k, _v2, syr2k<kSymmetric, true>)
PTXRUN_EXPORT_WITH_XT(CZ, her2k, _v2, syr2k<kHermitian, true>)
PTXRUN_EXPORT(CsyrkEx, syrk_ex<kSymmetric>)
PTXRUN_EXPORT(Csyrk3mEx, syrk_ex<kSymmetric>)
PTXRUN_EXPORT(CherkEx, syrk_ex<kHermitian>)
PTXRUN_EXPORT(Cherk3mEx, syrk_ex<kHermitian>)

}  // namespace ptxrun::cublas
