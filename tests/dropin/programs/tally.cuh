// What two files share when they are compiled separately.
#pragma once

extern __constant__ int weights[4];
extern __device__ int calls;
extern __managed__ int total;

/// Adds `value` times its weight to the total.
__device__ void tally(int value);
__global__ void negate_total();
