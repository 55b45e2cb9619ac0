#include "prelude.h"

struct Pair {
  short key;
  float value;
};

__constant__ float weights[3] = {0.25f, 0.5f, 0.25f};
__device__ Pair best = {3, 1e10f};

extern "C" __global__ void test(int* data, int n) {
  __shared__ float tile[4][16];
  __shared__ Pair pairs[2];
  extern __shared__ int spare[];
  int tid = threadIdx.x;
  tile[tid / 16][tid % 16] = data[tid] * weights[tid % 3];
  spare[tid] = -tid;
  if (tid < 2) pairs[tid] = {short(tid + n), best.value};
  float* row = tile[2];
  const float* weight = &weights[1];
  __syncthreads();
  // print tile; tile[3][1]; pairs; row[5]; *weight; row - &tile[0][0] => 32; best; weights
  // print ((int *)spare)[9] => -9
  data[128 + tid] = row[tid % 16] * *weight + spare[63 - tid] + pairs[1].key;
}
