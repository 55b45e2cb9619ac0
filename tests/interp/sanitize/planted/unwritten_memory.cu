// Memory that is read before anything has written it. in[i] is i, which the compiler cannot know.
#include <cstdio>

#include "kernels.cuh"

PLANTED(partial_tile_summed) {
  __shared__ int tile[64];
  if (tid < in[50]) tile[tid] = in[tid];
  else if (!Bug) tile[tid] = 0;
  __syncthreads();
  if (tid < 32) out[tid] = tile[tid] + tile[tid + 32];
}

// Both load the unwritten words, and only one uses them.
PLANTED(partial_tile_selected) {
  __shared__ int tile[64];
  if (tid < in[50]) tile[tid] = in[tid];
  __syncthreads();
  const int value = static_cast<volatile int*>(tile)[tid];
  out[tid] = tid < in[Bug ? 51 : 50] ? value : 0;
}

PLANTED(halo_not_loaded) {
  __shared__ float tile[66];
  tile[tid + 1] = in[tid];
  if (tid == 0) tile[0] = 0;
  if (tid == 0 && !Bug) tile[65] = 0;
  __syncthreads();
  out[tid] = 0.25f * tile[tid] + 0.5f * tile[tid + 1] + 0.25f * tile[tid + 2];
}

PLANTED(bins_not_cleared) {
  __shared__ int bins[64];
  if (!Bug) bins[tid] = 0;
  __syncthreads();
  atomicAdd(&bins[in[tid] / 2], 1);
  __syncthreads();
  out[tid] = bins[tid];
}

PLANTED(shared_index) {
  __shared__ int order[64];
  if (tid < in[Bug ? 63 : 64]) order[tid] = 63 - tid;
  __syncthreads();
  atomicAdd(&out[order[tid] & 63], 1);
}

PLANTED(shared_flag_not_cleared) {
  __shared__ int found;
  if (tid == 0 && !Bug) found = 0;
  __syncthreads();
  if (in[tid] == 1000) found = tid;
  __syncthreads();
  if (found != 0) atomicAdd(out, 1);
}

// Four warps leave sums, and all 32 lanes of the first pick one up.
PLANTED(sums_of_absent_warps) {
  __shared__ int sums[32];
  if (tid % 32 == 0) sums[tid / 32] = in[tid];
  __syncthreads();
  if (tid >= 32) return;
  int sum = Bug || tid < 4 ? sums[tid] : 0;
  ROLLED for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_down_sync(kAllLanes, sum, distance);
  if (tid == 0) *out = sum;
}

PLANTED(three_bytes_of_four) {
  __shared__ int pixels[64];
  ROLLED for (int i = 0; i < in[Bug ? 3 : 4]; ++i) reinterpret_cast<char*>(&pixels[tid])[i] = static_cast<char>(i);
  __syncthreads();
  out[tid] = pixels[63 - tid];
}

// What an earlier block left in shared memory is not this block's.
PLANTED(table_of_first_block) {
  __shared__ int table[64];
  if (bid == 0 || !Bug) table[tid] = in[tid];
  __syncthreads();
  out[gid] = table[63 - tid];
}

PLANTED(local_counts) {
  int counts[16];
  ROLLED for (int i = Bug ? 1 : 0; i < 16; ++i) counts[i] = 0;
  ROLLED for (int i = 0; i < 8; ++i) ++counts[in[tid + i] % 16];
  out[tid] = counts[in[tid] % 16];
}

PLANTED(local_stack_underfilled) {
  int stack[16];
  ROLLED for (int i = 0; i < in[4]; ++i) stack[i] = in[tid + i];
  out[tid] = in[stack[in[Bug ? 4 : 3]] & 63];
}

__device__ __noinline__ int pick(const int* in, int filled, int chosen) {
  int values[8];
  ROLLED for (int i = 0; i < filled; ++i) values[i] = in[i];
  return values[chosen];
}

// The second call finds the first one's values on the stack.
PLANTED(frame_of_earlier_call) {
  const int first = pick(in, in[8], in[5]);
  out[tid] = first + pick(in, in[Bug ? 5 : 6], in[5]);
}

PLANTED(malloc_as_calloc) {
  volatile int* sum = static_cast<int*>(malloc(sizeof(int)));
  if (!Bug) *sum = 0;
  *sum += in[tid];
  out[tid] = *sum;
  free(const_cast<int*>(sum));
}

PLANTED(malloc_field_in_branch) {
  volatile int* node = static_cast<int*>(malloc(2 * sizeof(int)));
  node[0] = in[tid];
  if (!Bug) node[1] = 0;
  if (node[1] != 0) atomicAdd(out, node[0]);
  free(const_cast<int*>(node));
}

PLANTED(buffer_as_accumulator) {
  if (!Bug) unwritten[tid] = 0;
  ROLLED for (int i = 0; i < in[3]; ++i) unwritten[tid] += in[i];
  out[tid] = unwritten[tid];
}

PLANTED(buffer_half_filled) {
  if (tid % 2 == 0 || !Bug) unwritten[tid] = in[tid];
  __syncthreads();
  out[tid] = unwritten[63 - tid];
}

PLANTED(through_async_copy) {
  __shared__ int tile[64];
  ASM("cp.async.ca.shared.global [%0], [%1], 4; cp.async.wait_all;"
      ::"r"(shared_address(&tile[tid])), "l"(__cvta_generic_to_global(Bug ? &unwritten[tid] : &in[tid])));
  out[tid] = tile[tid];
}

PLANTED(printed) {
  __shared__ int tile[64];
  if (tid < in[Bug ? 63 : 64]) tile[tid] = tid;
  __syncthreads();
  if (tid == 0) printf("%d\n", tile[in[63]]);
}
