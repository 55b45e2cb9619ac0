// Two kernels with conditions, for the guide to coverage.
__global__ void clip(int* x, int n, int limit) {
  const int i = threadIdx.x;
  if (i >= n) return;
  if (x[i] > limit)
    x[i] = limit;
  else if (x[i] < 0)
    x[i] = 0;
}

__global__ void clear(int* x) { x[threadIdx.x] = 0; }
