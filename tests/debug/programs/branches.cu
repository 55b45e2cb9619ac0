#include "prelude.h"

extern "C" __global__ void test(int* data, int n) {
  int tid = threadIdx.x;
  int value = 100 + tid;
  float sum = 0.5f;
  if (tid < n) {
    value = data[tid];
  } else {
    // print value => 137; sum => 0.5
    sum += value;
    value = 7;
  }
  for (int i = 0; i < n; ++i) {
    int tid = 2 * i + 1;
    if (i == 3) {
      // print i; tid; sum; value
      value *= tid;
      continue;
    }
    sum += tid;
  }
  switch (tid % 3) {
    case 0: value = -1; break;
    case 1:
      // print tid; value => 49; sum
      value += 2;
      break;
    default: value = -2;
  }
  // print tid; value; sum
  data[128 + blockIdx.x * 64 + tid] = value + sum;
}
