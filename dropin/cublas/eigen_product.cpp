// CMake sets PTXRUN_VECTOR_UNIT, and renames Eigen's namespace so that the linker keeps each unit's code apart.
#include "dropin/cublas/eigen_product.h"

#include <Eigen/Core>

namespace ptxrun::cublas::PTXRUN_VECTOR_UNIT {

template <class T>
void accumulate(const Accumulation<T>& work) {
  using Eigen::ColMajor, Eigen::RowMajor, Eigen::Index;
  // These are the kernels behind `c.noalias() += alpha * a * b`. That expression takes three times as long to compile.
  const auto product = [&]<int kOrderOfA, int kOrderOfB> {
    Eigen::internal::gemm_blocking_space<ColMajor, T, T, Eigen::Dynamic, Eigen::Dynamic, Eigen::Dynamic> blocking(
        work.m, work.n, work.k, 1, true);
    Eigen::internal::general_matrix_matrix_product<Index, T, kOrderOfA, false, T, kOrderOfB, false, ColMajor, 1>::run(
        work.m, work.n, work.k, work.a.data, work.a.leading, work.b.data, work.b.leading, work.c, 1, work.c_leading,
        work.alpha, blocking);
  };
  const auto with_order_of_a = [&]<int kOrderOfA> {
    work.b.is_transposed ? product.template operator()<kOrderOfA, RowMajor>()
                         : product.template operator()<kOrderOfA, ColMajor>();
  };
  work.a.is_transposed ? with_order_of_a.template operator()<RowMajor>()
                       : with_order_of_a.template operator()<ColMajor>();
}

template void accumulate(const Accumulation<float>& work);
template void accumulate(const Accumulation<double>& work);

}  // namespace ptxrun::cublas::PTXRUN_VECTOR_UNIT
