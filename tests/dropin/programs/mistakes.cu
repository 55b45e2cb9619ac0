// mistakes none|race|unwritten|overrun: makes that mistake in its second launch, and prints the last error's name.
#include <cstdio>
#include <string>

static __global__ void fill(int* values) { values[threadIdx.x] = threadIdx.x; }
static __global__ void shift(int* to, const int* from, int mask) { to[threadIdx.x & mask] = from[threadIdx.x] + 1; }

int main(int, char** argv) {
  const std::string mistake = argv[1];
  int *from = nullptr, *to = nullptr;
  cudaMalloc(&from, 64 * sizeof(int));
  cudaMalloc(&to, 64 * sizeof(int));
  fill<<<1, mistake == "unwritten" ? 63 : 64>>>(from);
  shift<<<1, mistake == "overrun" ? 65 : 64>>>(to, from, mistake == "race" ? 31 : 63);
  int results[64];
  if (mistake == "unwritten") cudaMemcpy(results, to, sizeof results, cudaMemcpyDeviceToHost);
  std::puts(cudaGetErrorName(cudaDeviceSynchronize()));
}
