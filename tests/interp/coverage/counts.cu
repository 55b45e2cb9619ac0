// A program whose counts follow from its source. It launches one block of 32 threads, with n = 20 and m = 6.
//
// `runs N` says that threads execute the line N times, and `ways A B` how many went each way at its first decision.
// `debug` in front limits that to -G, since an optimizer leaves too little of the line. `calls N` is for a function.
#include <cstdio>

__device__ __forceinline__ void mark_odd(int* out, int x) {  // calls 40
  if (x & 1)                                                 // runs 40 ways 20 20
    atomicAdd(out, x);                                       // runs 20
}

template <int kScale>
__device__ __noinline__ int scaled(const int* in, int t) {  // calls 25
  return kScale * in[t];                                    // runs 25
}

__device__ __noinline__ int fibonacci(int n) {  // debug calls 15
  if (n < 2)                                    // debug runs 15 ways 8 7
    return n;                                   // debug runs 8
  return fibonacci(n - 1) + fibonacci(n - 2);   // debug runs 7
}

__device__ __forceinline__ int sum_below(const int* in, int end) {  // calls 20
  int sum = 0;
  for (int i = 0; i < end; ++i)  // runs 210 ways 190 20
    sum += in[i];                // runs 190
  return sum;
}

__global__ void branches(int* out, const int* in, int n) {  // calls 32
  const int t = threadIdx.x;                                // runs 32
  if (t >= n)                                               // runs 32 debug ways 12 20
    return;                                                 // debug runs 12
  if (t < 8 && in[t] > 2)                                   // runs 20 debug ways 8 12
    atomicAdd(out, 1);                                      // runs 5
  else
    out[1 + t] = 2;  // runs 15
  switch (t % 4) {   // runs 20
    case 0:
      atomicAdd(out + 40, 1);  // runs 5
      break;                   // debug runs 5
    case 1:
      out[41 + t] = scaled<2>(in, t);  // runs 5
    default:
      atomicMax(out + 70, t);  // runs 15
  }
  out[71 + t] = scaled<3>(in, t);  // runs 20
  mark_odd(out, t);                // runs 20
  mark_odd(out + 1, t + n - 19);   // runs 20
  if (t == 0)                      // runs 20 ways 1 19
    out[100] = fibonacci(n / 4);   // runs 1
  if (t > n)                       // debug runs 20 ways 0 20
    printf("never\n");             // debug runs 0
}

__global__ void loops(int* out, const int* in, int n, int m) {  // calls 32
  const int t = threadIdx.x;
  if (t >= n) return;  // runs 32
  int sum = in[t];     // runs 20
  for (int i = 0; i < m; ++i) {  // runs 140 ways 120 20
    sum += in[i] * t;            // runs 120
    out[t] = sum;                // runs 120
  }
  for (int i = 0; i < t; ++i) sum ^= in[i];  // runs 210 ways 190 20
  sum += sum_below(in, t);                   // runs 20
#pragma unroll
  for (int i = 0; i < 4; ++i) {  // debug runs 100 ways 80 20
    const int value = in[t + i];  // runs 80
    out[32 * i + t] = value + sum;  // runs 80
  }
  for (int i = 0; i < m; ++i) {  // debug runs 80 ways 80 0
    if (in[i] == 1)              // runs 80 debug ways 20 60
      continue;                  // debug runs 20
    if (in[i] == 3)              // runs 60 debug ways 20 40
      break;                     // debug runs 20
    atomicAdd(out + t, i);       // runs 40
  }
  int left = t;
  while (left > 3) {  // runs 52 ways 32 20
    out[t] += left;   // runs 32
    left /= 2;
  }
  do {
    out[t] += in[left];  // runs 64
  } while (--left >= 0);  // runs 64
}

__global__ void selects(float* out, const float* in) {  // calls 32
  float x = in[threadIdx.x];  // runs 32
  if (threadIdx.x < 3)        // runs 32 ways 3 29
    x = x * x + 1;            // runs 3
  out[threadIdx.x] = x;       // runs 32
}

__global__ void never_launched(int* out) {  // calls 0
  if (threadIdx.x == 0)                     // runs 0 ways - -
    *out = 1;                               // runs 0
}

int main() {
  int* out = nullptr;
  int* in = nullptr;
  cudaMallocManaged(&out, 128 * sizeof(int));
  cudaMallocManaged(&in, 32 * sizeof(int));
  for (int i = 0; i < 32; ++i) in[i] = i;
  branches<<<1, 32>>>(out, in, 20);
  loops<<<1, 32>>>(out, in, 20, 6);
  selects<<<1, 32>>>(reinterpret_cast<float*>(out), reinterpret_cast<float*>(in));
  return cudaDeviceSynchronize();
}
