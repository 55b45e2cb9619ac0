// Threads and blocks that wait for each other.
extern "C" __global__ void lock_inside_warps(unsigned* state) {
  while (atomicCAS(&state[0], 0, 1) != 0) {
  }
  __threadfence();
  volatile unsigned* total = &state[1];
  *total = *total + threadIdx.x * blockIdx.x + 1;
  __threadfence();
  atomicExch(&state[0], 0);
}

// Each block waits for the one after it, so the last has to start before the first can finish.
extern "C" __global__ void wait_for_later_blocks(volatile unsigned* chain) {
  __shared__ unsigned received;
  if (threadIdx.x == 0) {
    unsigned value = 1;
    while (blockIdx.x + 1 < gridDim.x && (value = chain[blockIdx.x + 1]) == 0) {
    }
    received = value;
  }
  __syncthreads();
  if (threadIdx.x == blockDim.x - 1) chain[blockIdx.x] = received * 3 + blockIdx.x;
}
