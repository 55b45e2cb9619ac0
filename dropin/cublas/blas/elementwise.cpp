// Routines that work on each element of a matrix alone: sums, scaling by a diagonal, packing and unpacking.
#include "dropin/cublas/blas/call.h"

namespace ptxrun::cublas {
namespace {

void geam(const Call& call, cublasOperation_t op_a, cublasOperation_t op_b, Index m, Index n, Pointer alpha, Pointer a,
          Index lda, Pointer beta, Pointer b, Index ldb, Pointer c, Index ldc) {
  const Matrix left = operand("A", a, op_a, m, n, lda), right = operand("B", b, op_b, m, n, ldb),
               sum = full("C", c, m, n, ldc);
  if (sum.is_empty()) return;
  for (const Matrix& each : {left, right}) {
    require(each.at.address != c.address || (!each.is_transposed && each.leading == ldc),
            "an operand that is also C must have C's leading dimension, and not be transposed");
  }
  call.launch([=, first = call.factor("alpha", alpha), second = call.factor("beta", beta)](Device& device) {
    with_field(c.type, [&]<class T> {
      device.store<T>(sum,
                      device.load_times(device.get<T>(first), left) + device.load_times(device.get<T>(second), right));
    });
  });
}

void dgmm(const Call& call, cublasSideMode_t side, Index m, Index n, Pointer a, Index lda, Pointer x, Index incx,
          Pointer c, Index ldc) {
  const bool scales_rows = is_left(side);
  const Matrix from = full("A", a, m, n, lda), to = full("C", c, m, n, ldc),
               diagonal = vector("x", x, scales_rows ? m : n, incx);
  if (to.is_empty()) return;
  call.launch([=](Device& device) {
    with_field(c.type, [&]<class T> {
      const Dense<T> values = device.load<T>(from), factors = device.load<T>(diagonal);
      device.for_each_run<T>(to, Device::kWrite, [&](const Matrix::Run& run, T* scaled) {
        for (Index i = 0; i < m; ++i) scaled[i] = values(i, run.column) * factors(scales_rows ? i : run.column);
      });
    });
  });
}

void copy_triangle(const Call& call, const Matrix& from, const Matrix& to) {
  if (to.is_empty()) return;
  call.launch(
      [=](Device& device) { with_field(to.at.type, [&]<class T> { device.store(to, device.load<T>(from)); }); });
}

void tpttr(const Call& call, cublasFillMode_t part, Index n, Pointer ap, Pointer a, Index lda) {
  copy_triangle(call, packed("AP", ap, n).triangle(part), full("A", a, n, n, lda).triangle(part));
}

void trttp(const Call& call, cublasFillMode_t part, Index n, Pointer a, Index lda, Pointer ap) {
  copy_triangle(call, full("A", a, n, n, lda).triangle(part), packed("AP", ap, n).triangle(part));
}

}  // namespace

PTXRUN_EXPORT_SDCZ(geam, geam)
PTXRUN_EXPORT_SDCZ(dgmm, dgmm)
PTXRUN_EXPORT_ONE_SDCZ(, tpttr, tpttr)
PTXRUN_EXPORT_ONE_SDCZ(, trttp, trttp)

}  // namespace ptxrun::cublas
