// The batched LU and QR routines. Programs read the factors and pivots, so these follow LAPACK's conventions, which
// Eigen's decompositions do not: pivots count from 1 and are chosen by |re| + |im|, and pivoting can be turned off.
#include "dropin/cublas/blas/call.h"

namespace ptxrun::cublas {
namespace {

/// For each row in turn, the row that it was swapped with, counted from 1. It is empty if there was no pivoting.
using Pivots = Dense<double>;

Matrix pivots_at(Pointer at, Index n) { return vector("the pivots", at, at.is_null() ? 0 : n).strided(n); }
Matrix info_at(Pointer at) { return vector("info", at, at.is_null() ? 0 : 1).strided(1); }

/// What `info` reports: the first zero on the diagonal, counted from 1, or 0.
template <class T>
double first_zero_pivot(const Dense<T>& factors) {
  for (Index i = 0; i < std::min(factors.rows(), factors.cols()); ++i) {
    if (factors(i, i) == T(0)) return static_cast<double>(i + 1);
  }
  return 0;
}

template <class T>
Pivots factor_lu(Dense<T>& a, bool pivots) {
  const Index n = a.rows();
  Pivots swaps(pivots ? n : 0, 1);
  for (Index k = 0; k < n; ++k) {
    if (pivots) {
      Index best = k;
      for (Index i = k + 1; i < n; ++i) best = magnitude_of(a(i, k)) > magnitude_of(a(best, k)) ? i : best;
      swaps(k) = static_cast<double>(best + 1);
      for (Index j = 0; j < n; ++j) std::swap(a(k, j), a(best, j));
    }
    if (a(k, k) == T(0)) continue;
    for (Index i = k + 1; i < n; ++i) a(i, k) /= a(k, k);
    for (Index j = k + 1; j < n; ++j) {
      const T factor = a(k, j);
      for (Index i = k + 1; i < n; ++i) a(i, j) -= a(i, k) * factor;
    }
  }
  return swaps;
}

/// Solves op(A) x = b in place, given `factors`, which is op of A's factors.
template <class T>
void solve_lu(Device& device, const Dense<T>& factors, bool is_transposed, const Pivots& pivots, Dense<T>& b) {
  const auto swap_rows = [&](Index i) {
    const Index other = static_cast<Index>(pivots(i)) - 1;
    if (other < 0 || other >= b.rows()) device.fail("a pivot is not a row of the matrix");
    for (Index j = 0; j < b.cols(); ++j) std::swap(b(i, j), b(other, j));
  };
  Dense<T> unit = factors;
  for (Index i = 0; i < unit.rows(); ++i) unit(i, i) = 1;
  for (Index i = 0; !is_transposed && i < pivots.size(); ++i) swap_rows(i);
  solve_triangular(is_transposed ? factors : unit, false, b, device.cores());
  solve_triangular(is_transposed ? unit : factors, true, b, device.cores());
  for (Index i = pivots.size() - 1; is_transposed && i >= 0; --i) swap_rows(i);
}

/// Applies the conjugate transpose of reflector `k`, which is stored below the diagonal of `qr`, to one column.
template <class T>
void reflect(const Dense<T>& qr, Index k, T tau, T* column) {
  T sum = column[k];
  for (Index i = k + 1; i < qr.rows(); ++i) sum += conjugate(qr(i, k)) * column[i];
  sum *= conjugate(tau);
  column[k] -= sum;
  for (Index i = k + 1; i < qr.rows(); ++i) column[i] -= qr(i, k) * sum;
}

/// Returns the factor tau of each Householder reflector.
template <class T>
Dense<T> factor_qr(Dense<T>& a) {
  Dense<T> taus = Dense<T>::Zero(std::min(a.rows(), a.cols()), 1);
  for (Index k = 0; k < taus.size(); ++k) {
    double tail = 0;
    for (Index i = k + 1; i < a.rows(); ++i) tail = std::hypot(tail, std::abs(a(i, k)));
    const T head = a(k, k);
    if (tail == 0 && std::imag(head) == 0) continue;
    const double beta = -std::copysign(std::hypot(std::abs(head), tail), std::real(head));
    taus(k) = (beta - head) / beta;
    a(k, k) = beta;
    for (Index i = k + 1; i < a.rows(); ++i) a(i, k) /= head - beta;
    for (Index j = k + 1; j < a.cols(); ++j) reflect(a, k, taus(k), &a(0, j));
  }
  return taus;
}

/// Calls `body.operator()<T>(device, index)` for each member of the batch, in stream order.
template <class Body>
void launch_batch(const Call& call, const Matrix& a, Index count, const Body& body) {
  require(count >= 0, "the batch count is negative");
  if (a.is_empty() || count == 0) return;
  call.launch([=, type = a.at.type](Device& device) {
    with_field(type, [&]<class T> {
      for (Index i = 0; i < count; ++i) body.template operator()<T>(device, i);
    });
  });
}

/// Sets the host's `info` to 0, or to minus the number of the first parameter that is not valid.
void check_parameters(int* info, std::initializer_list<std::pair<int, bool>> validity) {
  required(info) = 0;
  for (const auto& [number, is_valid] : validity) {
    if (!is_valid) *info = -number;
    require(is_valid, "the parameter that `info` names is invalid");
  }
}

void getrf(const Call& call, Index n, Pointer a, Index lda, Pointer pivots, Pointer info, Index count) {
  const Matrix matrix = full("A", a, n, n, lda), swaps = pivots_at(pivots, n), zeros = info_at(info);
  launch_batch(call, matrix, count, [=]<class T>(Device& device, Index i) {
    const Matrix place = device.member(matrix, i);
    Dense<T> factors = device.load<T>(place);
    device.store(device.member(swaps, i), factor_lu(factors, !pivots.is_null()));
    device.store(place, factors);
    device.put(device.member(zeros, i), first_zero_pivot(factors));
  });
}

void getrs(const Call& call, cublasOperation_t op, Index n, Index columns, Pointer a, Index lda, Pointer pivots,
           Pointer b, Index ldb, int* info, Index count) {
  const Index least = std::max<Index>(n, 1);
  check_parameters(info, {{1, is_among(op, {CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C})},
                          {2, n >= 0},
                          {3, columns >= 0},
                          {5, lda >= least},
                          {8, ldb >= least}});
  const Matrix matrix = full("A", a, n, n, lda).under(op), sides = full("B", b, n, columns, ldb),
               swaps = pivots_at(pivots, n);
  launch_batch(call, sides, count, [=]<class T>(Device& device, Index i) {
    const Matrix place = device.member(sides, i);
    Dense<T> x = device.load<T>(place);
    solve_lu(device, device.load<T>(device.member(matrix, i)), matrix.is_transposed,
             device.load<double>(device.member(swaps, i)), x);
    device.store(place, x);
  });
}

/// With no pivots given and `factors` set, `a` is the matrix itself and not its factors.
void invert(const Call& call, const Matrix& a, bool factors, const Matrix& swaps, const Matrix& inverse,
            const Matrix& zeros, Index count) {
  launch_batch(call, a, count, [=]<class T>(Device& device, Index i) {
    Dense<T> lu = device.load<T>(device.member(a, i)), x = Dense<T>::Identity(a.rows, a.rows);
    const Pivots pivots = factors ? factor_lu(lu, true) : device.load<double>(device.member(swaps, i));
    solve_lu(device, lu, false, pivots, x);
    device.store(device.member(inverse, i), x);
    device.put(device.member(zeros, i), first_zero_pivot(lu));
  });
}

void getri(const Call& call, Index n, Pointer a, Index lda, Pointer pivots, Pointer c, Index ldc, Pointer info,
           Index count) {
  invert(call, full("A", a, n, n, lda), false, pivots_at(pivots, n), full("C", c, n, n, ldc), info_at(info), count);
}

void matinv(const Call& call, Index n, Pointer a, Index lda, Pointer inverse, Index ld_inverse, Pointer info,
            Index count) {
  require(n <= 32, "n must be at most 32");
  invert(call, full("A", a, n, n, lda), true, {}, full("Ainv", inverse, n, n, ld_inverse), info_at(info), count);
}

void geqrf(const Call& call, Index m, Index n, Pointer a, Index lda, Pointer taus, int* info, Index count) {
  check_parameters(info, {{1, m >= 0}, {2, n >= 0}, {4, lda >= std::max<Index>(m, 1)}, {7, count >= 0}});
  const Matrix matrix = full("A", a, m, n, lda), reflectors = vector("tau", taus, std::min(m, n));
  launch_batch(call, matrix, count, [=]<class T>(Device& device, Index i) {
    const Matrix place = device.member(matrix, i);
    Dense<T> factors = device.load<T>(place);
    device.store(device.member(reflectors, i), factor_qr(factors));
    device.store(place, factors);
  });
}

void gels(const Call& call, cublasOperation_t op, Index m, Index n, Index columns, Pointer a, Index lda, Pointer c,
          Index ldc, int* info, Pointer device_info, Index count) {
  const Index least = std::max<Index>(m, 1);
  // These are the numbers that NVIDIA's library gives.
  check_parameters(
      info, {{1, m >= 0}, {3, n >= 0}, {2, columns >= 0}, {5, lda >= least}, {7, ldc >= least}, {8, count >= 0}});
  if (m == 0 || n == 0 || count == 0) return;
  require_support(op == CUBLAS_OP_N && m >= n, "only an overdetermined system that is not transposed is supported");
  const Matrix matrix = full("A", a, m, n, lda), sides = full("C", c, m, columns, ldc), zeros = info_at(device_info);
  launch_batch(call, matrix, count, [=]<class T>(Device& device, Index i) {
    const Matrix factor_place = device.member(matrix, i), side_place = device.member(sides, i);
    Dense<T> factors = device.load<T>(factor_place), b = device.load<T>(side_place);
    const Dense<T> taus = factor_qr(factors);
    for (Index j = 0; j < columns; ++j) {
      for (Index k = 0; k < n; ++k) reflect(factors, k, taus(k), &b(0, j));
    }
    // The rows after the solution keep the residual.
    Dense<T> x = b.topRows(n);
    solve_triangular<T>(factors.topRows(n), true, x, device.cores());
    b.topRows(n) = x;
    device.store(factor_place, factors);
    device.store(side_place, b);
    device.put(device.member(zeros, i), first_zero_pivot(factors));
  });
}

}  // namespace

PTXRUN_EXPORT_ONE_SDCZ(, getrfBatched, getrf)
PTXRUN_EXPORT_ONE_SDCZ(, getrsBatched, getrs)
PTXRUN_EXPORT_ONE_SDCZ(, getriBatched, getri)
PTXRUN_EXPORT_ONE_SDCZ(, matinvBatched, matinv)
PTXRUN_EXPORT_ONE_SDCZ(, geqrfBatched, geqrf)
PTXRUN_EXPORT_ONE_SDCZ(, gelsBatched, gels)

}  // namespace ptxrun::cublas
