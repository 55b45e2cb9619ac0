// Patterns of real programs that are hard on an interpreter; workloads.h has their launches. patterns.ptx is
// `nvcc -ptx -arch=sm_90 patterns.cu`. Every kernel is (const T* in, T* out, int n).

#define KERNEL extern "C" __global__ void

// Five points of an n x n grid, whose edges repeat.
KERNEL stencil(const float* in, float* out, int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  float around = in[y * n + max(x - 1, 0)] + in[y * n + min(x + 1, n - 1)] + in[max(y - 1, 0) * n + x] +
                 in[min(y + 1, n - 1) * n + x];
  out[y * n + x] = fmaf(0.125f, around, 0.5f * in[y * n + x]);
}

// Float atomics on 65,536 sums. The result is that of the threads' order.
KERNEL scatter(const float* in, float* out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) atomicAdd(&out[int(in[i] * 65536)], in[n + i]);
}

// An insertion sort of 16 words in each thread's local memory.
KERNEL local_arrays(const unsigned* in, unsigned* out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned sorted[16];
  for (int count = 0; count < 16; ++count) {
    unsigned next = in[count * n + i];
    int at = count;
    for (; at > 0 && sorted[at - 1] > next; --at) sorted[at] = sorted[at - 1];
    sorted[at] = next;
  }
  out[i] = sorted[in[i] % 16];
}

// One thread of each block works through n words, while the others wait.
KERNEL busy_thread(const unsigned* in, unsigned* out, int n) {
  __shared__ unsigned digest;
  if (threadIdx.x == 0) {
    unsigned state = 0;
    for (int i = 0; i < n; ++i) state = (state ^ state >> 15) * 0x01000193u + in[blockIdx.x * n + i];
    digest = state;
  }
  __syncthreads();
  out[blockIdx.x * blockDim.x + threadIdx.x] = digest + threadIdx.x;
}
