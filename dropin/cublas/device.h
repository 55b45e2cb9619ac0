// Reading and writing operands while a routine runs. Each is checked whole before it is touched, and the sanitizer is
// told of exactly the stored elements.
#pragma once

#include <Eigen/Core>
#include <vector>

#include "dropin/cublas/matrix.h"
#include "dropin/host_kernel.h"

namespace ptxrun::cublas {

template <class T>
using Dense = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;

class Device {
 public:
  enum Use : uint8_t { kRead = 1, kWrite = 2, kUpdate = kRead | kWrite };

  /// With no access, every operand must be on the host.
  explicit Device(dropin::DeviceAccess* access = nullptr) : access_(access) {}
  unsigned cores() const { return access_->cores; }
  [[noreturn]] void fail(const char* why) {
    access_->fail(why);
    throw dropin::Faulted();
  }

  /// The host's address for `matrix.at`. Throws dropin::Faulted.
  std::byte* open(const Matrix& matrix, Use use);
  /// One matrix of a batch.
  Matrix member(const Matrix& batch, Index index);

  template <class T>
  T get(const Factor& factor) {
    const Complex value = factor.place.at.is_null() ? factor.value : load<Complex>(factor.place)(0);
    if constexpr (std::is_same_v<T, Complex>) {
      return value;
    } else {
      return static_cast<T>(value.real());
    }
  }
  void put(const Matrix& scalar, Complex value) { store<Complex>(scalar, Dense<Complex>::Constant(1, 1, value)); }

  /// op(matrix), with the elements that are implied and not stored.
  template <class T>
  Dense<T> load(const Matrix& matrix);
  /// Writes the stored elements, so that `load` would give them back.
  template <class T>
  void store(const Matrix& matrix, const Dense<T>& values);
  /// `factor` times the matrix. If that is zero the matrix is not read, so it may hold NaNs or nothing.
  template <class T>
  Dense<T> load_times(T factor, const Matrix& matrix);

  /// Calls `visit(run, values)` for each run of stored elements. Unless `use` is kRead, it stores the values again.
  template <class T, class Visit>
  void for_each_run(const Matrix& matrix, Use use, const Visit& visit) {
    std::byte* const base = open(matrix, use);
    const auto size = static_cast<Index>(size_of(matrix.at.type));
    std::vector<T> buffer;
    matrix.for_each_run([&](const Matrix::Run& run) {
      buffer.resize(static_cast<size_t>(run.count));
      if ((use & kRead) != 0) decode(matrix.at.type, base + run.offset * size, std::span(buffer));
      visit(run, buffer.data());
      if ((use & kWrite) != 0) encode<T>(matrix.at.type, buffer, base + run.offset * size);
    });
  }

  /// Calls `visit(row, column, value)` for each element of op(matrix) that is stored or implied, but for the zeros
  /// outside a band or triangle.
  template <class T, class Visit>
  void for_each_element(const Matrix& matrix, const Visit& visit) {
    const auto visit_under_op = [&](Index row, Index column, T value) {
      if (matrix.is_transposed) std::swap(row, column);
      visit(row, column, matrix.is_conjugated ? conjugate(value) : value);
    };
    const bool is_hermitian = matrix.symmetry == Matrix::Symmetry::kHermitian;
    for_each_run<T>(matrix, kRead, [&](const Matrix::Run& run, const T* values) {
      for (Index i = 0; i < run.count; ++i) {
        const Index row = run.row + i;
        visit_under_op(row, run.column, is_hermitian && row == run.column ? std::real(values[i]) : values[i]);
        if (matrix.symmetry != Matrix::Symmetry::kNone && row != run.column)
          visit_under_op(run.column, row, is_hermitian ? conjugate(values[i]) : values[i]);
      }
    });
    if (matrix.below >= 0 && matrix.above >= 0) return;
    for (Index i = 0; i < matrix.rows; ++i) visit(i, i, T(1));
  }

 private:
  dropin::DeviceAccess* access_;
};

/// Runs `body(device)` in the stream's order. It must capture by value.
template <class Body>
void launch(const char* name, CUstream stream, const Body& body) {
  require_success(dropin::enter_a_context(), CUBLAS_STATUS_NOT_INITIALIZED);
  const auto run = [body](dropin::DeviceAccess& access) {
    Device device(&access);
    body(device);
  };
  require_success(dropin::launch_host_kernel(name, stream, run), CUBLAS_STATUS_EXECUTION_FAILED);
}

}  // namespace ptxrun::cublas
