#include <cstdio>

#include "kernels.h"

namespace survey {

__device__ unsigned counter = 7;
__constant__ unsigned table[4] = {1, 2, 3, 4};

__global__ void append(unsigned* at, unsigned digit) { *at = *at * 10 + digit; }
__global__ void __launch_bounds__(128) bounded() {}
__global__ void __cluster_dims__(2) paired() {}
__global__ void combine() {
  for (const unsigned value : table) counter += value;
}
__global__ void speak() {
  void* small = malloc(100);
  const int printed = printf("%s %5d %.2f %llx\n", "from the device", -3, 1.5, 1ull << 40);
  printf("printf returned %d, malloc %d and %d\n", printed, small != nullptr, malloc(1 << 30) != nullptr);
  free(small);
}

const Compiled compiled{(void*)append, (void*)bounded, (void*)paired, (void*)combine, (void*)speak, &counter, table};

void launch_append(unsigned blocks, unsigned threads, unsigned shared, unsigned* at, unsigned digit) {
  append<<<blocks, threads, shared>>>(at, digit);
}

}  // namespace survey
