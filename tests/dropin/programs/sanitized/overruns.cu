// `overruns 0` is correct. With `overruns 1`, each kernel but the last runs one element out of an array.
// Also built with -G.
#include <cuda_pipeline.h>

#include <cstdio>
#include <cstdlib>

#define KERNEL(name) extern "C" __global__ void name(int* out, int over)

constexpr int kThreads = 32;

__constant__ int low[8] = {1, 2, 3, 4, 5, 6, 7, 8};
__constant__ int high[8] = {9};
extern __shared__ int pool[];

__device__ __noinline__ void fill(int* to, int count) {
  for (int i = 0; i < count; ++i) to[i] = i;
}

__device__ __noinline__ int sum(const int* from, int count) { return count == 0 ? 0 : *from + sum(from + 1, count - 1); }

KERNEL(shared_store) {
  __shared__ int front[kThreads], back[kThreads];
  back[threadIdx.x] = front[threadIdx.x] = 1;
  __syncthreads();
  front[threadIdx.x + over] = 2;
  __syncthreads();
  out[threadIdx.x] = front[31 - threadIdx.x] + back[31 - threadIdx.x];
}

KERNEL(shared_halo) {
  __shared__ int front[kThreads], back[kThreads];
  back[threadIdx.x] = front[threadIdx.x] = threadIdx.x;
  __syncthreads();
  const int i = threadIdx.x;
  out[i] = front[31 - i] + (i + over > 0 ? back[i - 1] : 0);
}

KERNEL(shared_histogram) {
  __shared__ int bins[8];
  if (threadIdx.x < 8) bins[threadIdx.x] = 0;
  pool[threadIdx.x] = 0;
  __syncthreads();
  atomicAdd(&bins[threadIdx.x % (8 + over)], 1);
  __syncthreads();
  out[threadIdx.x] = bins[threadIdx.x % 8] + pool[31 - threadIdx.x];
}

KERNEL(swapped_buffers) {
  __shared__ int ping[kThreads], pong[kThreads];
  int *from = ping, *to = pong;
  from[threadIdx.x] = to[threadIdx.x] = 1;
#pragma unroll 1
  for (int round = 0; round < 3 + over; ++round) {
    __syncthreads();
    const int value = from[threadIdx.x] + from[(threadIdx.x + 1) % (kThreads + (round == 2 ? over : 0))];
    __syncthreads();
    to[threadIdx.x] = value;
    int* const other = from;
    from = to;
    to = other;
  }
  out[threadIdx.x] = from[threadIdx.x];
}

KERNEL(shared_copy) {
  __shared__ int stage[kThreads], spare[kThreads];
  spare[threadIdx.x] = stage[threadIdx.x] = out[threadIdx.x] = 1;
  __syncthreads();
  __pipeline_memcpy_async(&stage[threadIdx.x + over], &out[threadIdx.x], sizeof(int));
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncthreads();
  out[threadIdx.x] = stage[31 - threadIdx.x] + spare[31 - threadIdx.x];
}

KERNEL(constant_table) { out[threadIdx.x] = low[threadIdx.x % (8 + over)] + high[threadIdx.x % 8]; }

KERNEL(local_arrays) {
  int left[8], right[8];
  fill(left, 8);
  fill(right, 8);
  out[threadIdx.x] = left[threadIdx.x % (8 + over)] + right[threadIdx.x % 8];
}

KERNEL(local_in_callee) {
  int first[4], second[4];
  fill(first, 4);
  fill(second, 4);
  out[threadIdx.x] = sum(first, 4 + over) + sum(second, 4);
}

struct View {
  int* data;
  __device__ __noinline__ int& operator[](size_t i) const { return data[i]; }
};

KERNEL(pointers_in_memory) {
  __shared__ int rows[kThreads], columns[kThreads];
  const View views[2] = {{rows}, {columns}};
  views[0][threadIdx.x] = views[1][threadIdx.x] = 1;
  __syncthreads();
  out[threadIdx.x] = views[threadIdx.x / 16 ^ 1][threadIdx.x + over];
}

struct Record {
  int count;
  int values[6];
  int tail;
};

/// Pointers to the inside of arrays, and one array that is reached from another by their distance.
KERNEL(correct_idioms) {
  __shared__ int one[kThreads], two[kThreads];
  __shared__ char flags[6];
  int grid[3][4];
  Record record;
  for (int row = 0; row < 3; ++row) fill(grid[row], 4);
  fill(&record.count, sizeof record / sizeof(int));
  int* const from_one = &grid[0][0] - 1;
  const volatile int distance = two - one;
  one[threadIdx.x] = one[threadIdx.x + distance] = from_one[1 + threadIdx.x % 12] + record.values[threadIdx.x % 6];
  if (threadIdx.x < 6) flags[threadIdx.x] = 1;
  __syncthreads();
  out[threadIdx.x] = two[31 - threadIdx.x] + flags[threadIdx.x % 6] + sum(&grid[1][0] - 4, 12) + over;
}

int main(int, char** arguments) {
  int* out;
  cudaMalloc(&out, kThreads * sizeof(int));
  for (auto kernel : {shared_store, shared_halo, shared_histogram, swapped_buffers, shared_copy, constant_table,
                      local_arrays, local_in_callee, pointers_in_memory, correct_idioms})
    kernel<<<1, kThreads, kThreads * sizeof(int)>>>(out, std::atoi(arguments[1]));
  std::puts(cudaGetErrorName(cudaDeviceSynchronize()));
  cudaFree(out);
}
