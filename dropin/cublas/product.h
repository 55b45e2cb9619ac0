// Matrix products and triangular solves on the host, which every routine of level 3 comes down to.
#pragma once

#include "dropin/cublas/device.h"
#include "dropin/cublas/eigen_product.h"

namespace ptxrun::cublas {

/// How a product is computed, as a compute type or a math mode asks.
struct Precision {
  cudaDataType sums = CUDA_R_32F;  ///< The type of the sums and factors on a GPU.
  bool rounds_inputs = false;      ///< To tf32.
};

inline bool has_tf32() { return device_architecture() >= 80; }

/// Refuses an unknown compute type.
Precision precision_of(cublasComputeType_t compute, bool is_complex);

/// Whether a GPU multiplies such inputs into such outputs. 8-bit floats, and 8-bit outputs, have their own rules.
bool can_multiply(cudaDataType sums, cudaDataType input, cudaDataType output);

/// Calls `body.operator()<T>()` with float, double or Complex. Sums of 8-bit integers are exact in a double.
template <class Body>
void with_sum_type(cudaDataType sums, const Body& body) {
  sums == CUDA_R_32F || sums == CUDA_R_16F ? body.template operator()<float>() : with_field(sums, body);
}

/// op(matrix) in the host's memory: in place if it can be, and otherwise converted.
template <class T>
class Multiplicand {
 public:
  Multiplicand(Device& device, const Matrix& matrix, bool rounds_to_tf32 = false);
  Multiplicand(const Multiplicand&) = delete;
  Multiplicand& operator=(const Multiplicand&) = delete;

  View<T> view() const { return view_; }

 private:
  Dense<T> copy_;
  View<T> view_{};
};

/// The result does not depend on the number of cores.
template <class T>
void accumulate(const Accumulation<T>& work, unsigned cores);
template <>
void accumulate(const Accumulation<Complex>& work, unsigned cores);

/// sum += alpha op(a) op(b). If alpha is zero, neither is read.
template <class T>
void add_product(Device& device, T alpha, const Matrix& a, const Matrix& b, Dense<T>& sum, bool rounds_to_tf32 = false);

/// c = alpha op(a) op(b) + beta c, for the stored elements of c.
void multiply(Device& device, const Factor& alpha, const Matrix& a, const Matrix& b, const Factor& beta,
              const Matrix& c, Precision precision);

/// Replaces `b` with the x of a x = b. It reads only one triangle of `a`.
template <class T>
void solve_triangular(const Dense<T>& a, bool is_upper, Dense<T>& b, unsigned cores);

}  // namespace ptxrun::cublas
