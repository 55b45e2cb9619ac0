#include "prelude.h"

struct Range {
  float low, high;
};

__device__ int factorial(int depth, long long salt) {
  int twice = 2 * depth;
  if (depth == 1) {
    // print depth; twice; salt
    // up
    // print depth; twice; salt => 61
    // up
    // print depth; twice
    return 1;
  }
  return depth * factorial(depth - 1, salt + twice);
}

extern "C" __global__ void test(int* data, int n) {
  int tid = threadIdx.x;
  Range range = {-1, 2.5f * tid};
  int total = 10;
  auto clamp = [range, &total](float value) {
    total += 1;
    // print value; range; total + 0; range.high
    return value > range.high ? range.high : value;
  };
  int product = factorial(n, tid);
  float clamped = clamp(product);
  // print product; clamped; total
  data[tid] = clamped + total;
}
