// What these programs need of CUDA, so that clang can compile them with no toolkit.
#pragma once

#ifndef __NVCC__
#include <__clang_cuda_builtin_vars.h>
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __forceinline__ inline __attribute__((always_inline))
#endif

extern "C" __global__ void test(int* data, int n);

#ifdef WITH_MAIN
// The tests make the same launch.
int main() {
  int host[256];
  for (int i = 0; i < 256; ++i) host[i] = i;
  int* data = nullptr;
  cudaMalloc(&data, sizeof host);
  cudaMemcpy(data, host, sizeof host, cudaMemcpyHostToDevice);
  test<<<2, 64, 256>>>(data, 5);
  return cudaDeviceSynchronize();
}
#endif
