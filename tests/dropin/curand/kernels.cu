#include <curand_kernel.h>

#include "kernels.h"

// The device API, which is in NVIDIA's headers, reads the tables that curandCreatePoissonDistribution makes.
__global__ void discrete(unsigned* out, curandDiscreteDistribution_t distribution) {
  const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  curandStatePhilox4_32_10_t state;
  curand_init(7, index, 0, &state);
  out[index] = curand_discrete(&state, distribution);
}

void draw_discrete(unsigned* out, unsigned count, curandDiscreteDistribution_t distribution) {
  discrete<<<count / 256, 256>>>(out, distribution);
}

__global__ void branch(float* value) {
  if (*value > 2) *value = 0;
}

void branch_on(float* values, unsigned index) {
  branch<<<1, 1>>>(values + index);
  cudaDeviceSynchronize();
}
