// Routines on a matrix and vectors. They visit only the stored elements, so a long band is never expanded. They compute
// in double precision, and round each result once.
#include "dropin/cublas/blas/call.h"

namespace ptxrun::cublas {
namespace {

using enum Matrix::Symmetry;

Matrix spaced_vector(const char* name, Pointer at, Index size, Index increment) {
  require(increment != 0, "an increment is zero");
  return vector(name, at, size, increment);
}

/// y = alpha op(a) x + beta y, for each member of a batch.
void launch_gemv(const Call& call, const Factor& alpha, const Matrix& a, const Matrix& x, const Factor& beta,
                 const Matrix& y, Index count = 1) {
  call.launch([=](Device& device) {
    with_field(a.at.type, [&]<class T> {
      const T by = device.get<T>(alpha), kept = device.get<T>(beta);
      for (Index i = 0; i < count; ++i) {
        Dense<T> sum = Dense<T>::Zero(y.rows, 1);
        if (by != T(0)) {
          const Dense<T> xs = device.load<T>(device.member(x, i));
          device.for_each_element<T>(device.member(a, i),
                                     [&](Index row, Index column, T value) { sum(row) += value * xs(column); });
        }
        const Matrix ys = device.member(y, i);
        device.store<T>(ys, by * sum + device.load_times(kept, ys));
      }
    });
  });
}

void multiply_vector(const Call& call, Pointer alpha, const Matrix& a, Pointer x, Index incx, Pointer beta, Pointer y,
                     Index incy) {
  const Matrix xs = spaced_vector("x", x, a.width(), incx), ys = spaced_vector("y", y, a.height(), incy);
  if (!a.is_empty()) launch_gemv(call, call.factor("alpha", alpha), a, xs, call.factor("beta", beta), ys);
}

// Despite its manual, NVIDIA's library refuses neither negative sizes nor increments of zero in these three.
void gemv_strided(const Call& call, cublasOperation_t op, Index m, Index n, Pointer alpha, Pointer a, Index lda,
                  Index a_stride, Pointer x, Index incx, Index x_stride, Pointer beta, Pointer y, Index incy,
                  Index y_stride, Index count) {
  Matrix matrix = full("A", a, std::max<Index>(m, 0), std::max<Index>(n, 0), lda)
                      .under(op == CUBLAS_OP_CONJG ? CUBLAS_OP_N : op)
                      .strided(a_stride);
  matrix.is_conjugated |= op == CUBLAS_OP_CONJG;
  const Matrix xs = vector("x", x, matrix.width(), incx).strided(x_stride);
  const Matrix ys = vector("y", y, matrix.height(), incy).strided(y_stride);
  require(count >= 0, "the batch count is negative");
  if (!matrix.is_empty() && count > 0)
    launch_gemv(call, call.factor("alpha", alpha), matrix, xs, call.factor("beta", beta), ys, count);
}

void gemv_batched(const Call& call, cublasOperation_t op, Index m, Index n, Pointer alpha, Pointer a, Index lda,
                  Pointer x, Index incx, Pointer beta, Pointer y, Index incy, Index count) {
  gemv_strided(call, op, m, n, alpha, a, lda, 0, x, incx, 0, beta, y, incy, 0, count);
}

void gemv(const Call& call, cublasOperation_t op, Index m, Index n, Pointer alpha, Pointer a, Index lda, Pointer x,
          Index incx, Pointer beta, Pointer y, Index incy) {
  gemv_batched(call, op, m, n, alpha, a, lda, x, incx, beta, y, incy, 1);
}

void gbmv(const Call& call, cublasOperation_t op, Index m, Index n, Index kl, Index ku, Pointer alpha, Pointer a,
          Index lda, Pointer x, Index incx, Pointer beta, Pointer y, Index incy) {
  multiply_vector(call, alpha, band("A", a, m, n, kl, ku, lda).under(op), x, incx, beta, y, incy);
}

template <Matrix::Symmetry kKind>
void symv(const Call& call, cublasFillMode_t part, Index n, Pointer alpha, Pointer a, Index lda, Pointer x, Index incx,
          Pointer beta, Pointer y, Index incy) {
  multiply_vector(call, alpha, full("A", a, n, n, lda).mirrored(part, kKind), x, incx, beta, y, incy);
}

// A real Hermitian matrix is a symmetric one, so these serve both.
void hbmv(const Call& call, cublasFillMode_t part, Index n, Index k, Pointer alpha, Pointer a, Index lda, Pointer x,
          Index incx, Pointer beta, Pointer y, Index incy) {
  multiply_vector(call, alpha, half_band("A", a, part, n, k, lda).mirrored(part, kHermitian), x, incx, beta, y, incy);
}

void hpmv(const Call& call, cublasFillMode_t part, Index n, Pointer alpha, Pointer a, Pointer x, Index incx,
          Pointer beta, Pointer y, Index incy) {
  multiply_vector(call, alpha, packed("AP", a, n).mirrored(part, kHermitian), x, incx, beta, y, incy);
}

/// Replaces x with the solution of op(a) x = x. It takes one stored column at a time, in the order of substitution.
template <class T>
void substitute(Device& device, const Matrix& a, bool is_upper, Dense<T>& x) {
  const std::byte* const base = device.open(a, Device::kRead);
  const auto size = static_cast<Index>(size_of(a.at.type));
  std::vector<T> column;
  for (Index step = 0; step < a.columns; ++step) {
    const Index j = is_upper != a.is_transposed ? a.columns - 1 - step : step;
    a.for_each_run_in(j, [&](const Matrix::Run& run) {
      column.resize(static_cast<size_t>(run.count));
      decode(a.at.type, base + run.offset * size, std::span(column));
      const auto at = [&](Index row) {
        const T value = column[static_cast<size_t>(row - run.row)];
        return a.is_conjugated ? conjugate(value) : value;
      };
      const Index first = is_upper ? run.row : j + 1, end = is_upper ? j : run.row + run.count;
      for (Index i = first; a.is_transposed && i < end; ++i) x(j) -= at(i) * x(i);
      if (a.below >= 0 && a.above >= 0) x(j) /= at(j);
      for (Index i = first; !a.is_transposed && i < end; ++i) x(i) -= at(i) * x(j);
    });
  }
}

template <bool kSolves>
void apply_triangle(const Call& call, const Matrix& stored, cublasFillMode_t part, cublasOperation_t op,
                    cublasDiagType_t diagonal, Pointer x, Index incx) {
  const Matrix a = stored.triangle(part, diagonal).under(op), xs = spaced_vector("x", x, a.rows, incx);
  if (a.is_empty()) return;
  if (!kSolves) return launch_gemv(call, Complex(1), a, xs, Complex(0), xs);
  call.launch([=](Device& device) {
    with_field(a.at.type, [&]<class T> {
      Dense<T> solution = device.load<T>(xs);
      substitute(device, a, part == CUBLAS_FILL_MODE_UPPER, solution);
      device.store(xs, solution);
    });
  });
}

template <bool kSolves>
void trmv(const Call& call, cublasFillMode_t part, cublasOperation_t op, cublasDiagType_t diagonal, Index n, Pointer a,
          Index lda, Pointer x, Index incx) {
  apply_triangle<kSolves>(call, full("A", a, n, n, lda), part, op, diagonal, x, incx);
}

template <bool kSolves>
void tbmv(const Call& call, cublasFillMode_t part, cublasOperation_t op, cublasDiagType_t diagonal, Index n, Index k,
          Pointer a, Index lda, Pointer x, Index incx) {
  apply_triangle<kSolves>(call, half_band("A", a, part, n, k, lda), part, op, diagonal, x, incx);
}

template <bool kSolves>
void tpmv(const Call& call, cublasFillMode_t part, cublasOperation_t op, cublasDiagType_t diagonal, Index n, Pointer a,
          Pointer x, Index incx) {
  apply_triangle<kSolves>(call, packed("AP", a, n), part, op, diagonal, x, incx);
}

/// a += alpha x y', where y' is the transpose or the conjugate transpose. At rank 2, it adds the mirror image too.
void update(const Call& call, Pointer alpha, Pointer x, Index incx, Pointer y, Index incy, const Matrix& a,
            bool conjugates, int rank) {
  const Matrix xs = spaced_vector("x", x, a.rows, incx), ys = spaced_vector("y", y, a.columns, incy);
  if (a.is_empty()) return;
  call.launch([=, factor = call.factor("alpha", alpha)](Device& device) {
    with_field(a.at.type, [&]<class T> {
      const T by = device.get<T>(factor);
      if (by == T(0)) return;
      const Dense<T> left = device.load<T>(xs), right = device.load<T>(ys);
      const auto mirror = [&](T value) { return conjugates ? conjugate(value) : value; };
      device.for_each_run<T>(a, Device::kUpdate, [&](const Matrix::Run& run, T* values) {
        for (Index i = run.row, j = run.column; i < run.row + run.count; ++i, ++values) {
          *values += by * left(i) * mirror(right(j));
          if (rank == 2) *values += mirror(by) * right(i) * mirror(left(j));
          if (a.symmetry == kHermitian && i == j) *values = std::real(*values);
        }
      });
    });
  });
}

template <bool kConjugates>
void ger(const Call& call, Index m, Index n, Pointer alpha, Pointer x, Index incx, Pointer y, Index incy, Pointer a,
         Index lda) {
  update(call, alpha, x, incx, y, incy, full("A", a, m, n, lda), kConjugates, 1);
}

template <Matrix::Symmetry kKind>
void syr(const Call& call, cublasFillMode_t part, Index n, Pointer alpha, Pointer x, Index incx, Pointer a, Index lda) {
  update(call, alpha, x, incx, x, incx, full("A", a, n, n, lda).mirrored(part, kKind), kKind == kHermitian, 1);
}

template <Matrix::Symmetry kKind>
void syr2(const Call& call, cublasFillMode_t part, Index n, Pointer alpha, Pointer x, Index incx, Pointer y, Index incy,
          Pointer a, Index lda) {
  update(call, alpha, x, incx, y, incy, full("A", a, n, n, lda).mirrored(part, kKind), kKind == kHermitian, 2);
}

void hpr(const Call& call, cublasFillMode_t part, Index n, Pointer alpha, Pointer x, Index incx, Pointer a) {
  update(call, alpha, x, incx, x, incx, packed("AP", a, n).mirrored(part, kHermitian), true, 1);
}

void hpr2(const Call& call, cublasFillMode_t part, Index n, Pointer alpha, Pointer x, Index incx, Pointer y, Index incy,
          Pointer a) {
  update(call, alpha, x, incx, y, incy, packed("AP", a, n).mirrored(part, kHermitian), true, 2);
}

}  // namespace

#define PTXRUN_EXPORT_GEMV_BATCHES(types)         \
  PTXRUN_EXPORT(types##gemvBatched, gemv_batched) \
  PTXRUN_EXPORT(types##gemvStridedBatched, gemv_strided)
PTXRUN_EXPORT_GEMV_BATCHES(HSH)
PTXRUN_EXPORT_GEMV_BATCHES(HSS)
PTXRUN_EXPORT_GEMV_BATCHES(TST)
PTXRUN_EXPORT_GEMV_BATCHES(TSS)
PTXRUN_EXPORT_SDCZ(gemvBatched, gemv_batched)
PTXRUN_EXPORT_SDCZ(gemvStridedBatched, gemv_strided)
PTXRUN_EXPORT_SDCZ(gemv_v2, gemv)
PTXRUN_EXPORT_SDCZ(gbmv_v2, gbmv)
PTXRUN_EXPORT_SDCZ(symv_v2, symv<kSymmetric>)
PTXRUN_EXPORT_CZ(hemv_v2, symv<kHermitian>)
PTXRUN_EXPORT_SD(sbmv_v2, hbmv)
PTXRUN_EXPORT_CZ(hbmv_v2, hbmv)
PTXRUN_EXPORT_SD(spmv_v2, hpmv)
PTXRUN_EXPORT_CZ(hpmv_v2, hpmv)
PTXRUN_EXPORT_SDCZ(trmv_v2, trmv<false>)
PTXRUN_EXPORT_SDCZ(tbmv_v2, tbmv<false>)
PTXRUN_EXPORT_SDCZ(tpmv_v2, tpmv<false>)
PTXRUN_EXPORT_SDCZ(trsv_v2, trmv<true>)
PTXRUN_EXPORT_SDCZ(tbsv_v2, tbmv<true>)
PTXRUN_EXPORT_SDCZ(tpsv_v2, tpmv<true>)
PTXRUN_EXPORT_SD(ger_v2, ger<false>)
PTXRUN_EXPORT_CZ(geru_v2, ger<false>)
PTXRUN_EXPORT_CZ(gerc_v2, ger<true>)
PTXRUN_EXPORT_SDCZ(syr_v2, syr<kSymmetric>)
PTXRUN_EXPORT_CZ(her_v2, syr<kHermitian>)
PTXRUN_EXPORT_SDCZ(syr2_v2, syr2<kSymmetric>)
PTXRUN_EXPORT_CZ(her2_v2, syr2<kHermitian>)
PTXRUN_EXPORT_SD(spr_v2, hpr)
PTXRUN_EXPORT_CZ(hpr_v2, hpr)
PTXRUN_EXPORT_SD(spr2_v2, hpr2)
PTXRUN_EXPORT_CZ(hpr2_v2, hpr2)

}  // namespace ptxrun::cublas
