// Eigen's matrix product, which is compiled once for each kind of vector unit.
#pragma once

#include <cstdint>

namespace ptxrun::cublas {

/// A column-major array, or its transpose.
template <class T>
struct View {
  const T* data;
  int64_t leading;
  bool is_transposed = false;

  View from(int64_t row, int64_t column) const {
    return {data + (is_transposed ? column + row * leading : row + column * leading), leading, is_transposed};
  }
};

/// c += alpha a b, where a is m by k and b is k by n.
template <class T>
struct Accumulation {
  int64_t m, n, k;
  T alpha;
  View<T> a, b;
  T* c;
  int64_t c_leading;
};

// T is float or double.
namespace portable {
template <class T>
void accumulate(const Accumulation<T>& work);
}
namespace avx2 {
template <class T>
void accumulate(const Accumulation<T>& work);
}
namespace avx512 {
template <class T>
void accumulate(const Accumulation<T>& work);
}

}  // namespace ptxrun::cublas
