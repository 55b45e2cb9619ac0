#include "prelude.h"

namespace math {

template <class T, int N>
struct Vector {
  T parts[N];
};

template <class T>
__device__ __forceinline__ T square(T value) {
  T result = value * value;
  // print value; result
  // up
  // print i; sum; vector.parts
  // up
  // print tid; floats
  return result;
}

template <class T, int N>
__device__ __forceinline__ T norm(const Vector<T, N>& vector) {
  T sum = 1;
  for (int i = 0; i < N; ++i) {
    sum += square(vector.parts[i]);
  }
  return sum;
}

}  // namespace math

extern "C" __global__ void test(int* data, int n) {
  int tid = threadIdx.x;
  math::Vector<float, 2> floats = {{tid * 0.5f, 2}};
  math::Vector<long, 3> longs = {{n, tid, -1}};
  float first = math::norm(floats);
  long second = math::norm(longs);
  // print floats; longs; first; second
  data[tid] = first + second;
}
