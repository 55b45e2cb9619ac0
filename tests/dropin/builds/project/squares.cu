// Prints the last of four squares. With an argument, the kernel writes past the end of its buffer.
#include <stdio.h>

__global__ void square(int* numbers) { numbers[threadIdx.x] = threadIdx.x * threadIdx.x; }

int main(int count, char**) {
  int* numbers = nullptr;
  int last = 0;
  cudaMalloc(&numbers, 4 * sizeof last);
  square<<<1, count == 1 ? 4 : 5>>>(numbers);
  cudaMemcpy(&last, numbers + 3, sizeof last, cudaMemcpyDeviceToHost);
  printf("%d\n", last);
  return last == 9 ? 0 : 1;
}
