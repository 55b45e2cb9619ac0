#ifdef __CUDACC_RDC__
#include "tests/dropin/programs/tally.cuh"
#endif

__constant__ int weights[4] = {1, 10, 100, 1000};
__device__ int calls = 5;
__managed__ int total = 7;

__device__ void tally(int value) {
  atomicAdd(&calls, 1);
  atomicAdd(&total, value * weights[value % 4]);
}

__global__ void negate_total() { total = -total; }
