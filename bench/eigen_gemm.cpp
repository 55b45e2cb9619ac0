#include <Eigen/Core>

#include "bench/native.h"

namespace ptxrun::bench {

void native::eigen_gemm(const Word* in, Word* out, int n) {
  using Halves = Eigen::Map<const Eigen::Matrix<Eigen::half, Eigen::Dynamic, Eigen::Dynamic>>;
  const auto* const halves = reinterpret_cast<const Eigen::half*>(in);
  // Eigen goes by columns, so it sees each matrix transposed.
  const Eigen::MatrixXf a = Halves(halves, n, n).cast<float>();
  const Eigen::MatrixXf b = Halves(halves + Eigen::Index{n} * n, n, n).cast<float>();
  Eigen::Map<Eigen::MatrixXf>(reinterpret_cast<float*>(out), n, n).noalias() = b.transpose() * a;
}

}  // namespace ptxrun::bench
