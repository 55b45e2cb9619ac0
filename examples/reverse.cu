// missing_barrier.ptx as a whole program: it reverses four words through shared memory, and forgets the barrier.
#include <cstdio>

__global__ void reverse(int* words) {
  __shared__ int staged[4];
  staged[threadIdx.x] = words[threadIdx.x];
  // __syncthreads();
  words[threadIdx.x] = staged[3 - threadIdx.x];
}

int main() {
  int words[4] = {0, 1, 2, 3};
  int* on_device = nullptr;
  cudaMalloc(&on_device, sizeof words);
  cudaMemcpy(on_device, words, sizeof words, cudaMemcpyHostToDevice);
  reverse<<<1, 4>>>(on_device);
  const cudaError_t error = cudaMemcpy(words, on_device, sizeof words, cudaMemcpyDeviceToHost);
  if (error != cudaSuccess) {
    std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
    return 1;
  }
  std::printf("%d %d %d %d\n", words[0], words[1], words[2], words[3]);
}
