// Races in global memory, with no attempt to order the accesses.
#include "kernels.cuh"

PLANTED(global_within_block) {
  state[tid] = in[tid] + 1;
  if (!Bug) __syncthreads();
  out[tid] = state[63 - tid];
}

PLANTED(syncthreads_for_grid) {
  state[gid] = in[gid] + 1;
  __syncthreads();
  out[gid] = state[gid ^ (Bug ? 64 : 32)];
}

// Only the threads at the edges of blocks collide.
PLANTED(stencil_in_place) {
  const int sum = state[gid] + state[gid + 1] + in[gid] + 1;
  __syncthreads();
  (Bug ? state : out)[gid] = sum;
}

PLANTED(index_without_block) { out[Bug ? tid : gid] = in[gid] + 1; }

PLANTED(stride_of_one_block) {
  ROLLED for (int i = gid; i < 512; i += Bug ? blockDim.x : blockDim.x * gridDim.x) out[i] += in[i] + 1;
}

// The first block and the last, of more than can be resident at once.
PLANTED(distant_blocks) {
  if (tid == 0) out[bid % (Bug ? gridDim.x - 1 : gridDim.x)] = bid + 1;
}

PLANTED(total_of_blocks) {
  if (tid != 0) return;
  if (Bug) *out += in[bid] + 1;
  else atomicAdd(out, in[bid] + 1);
}

PLANTED(total_cleared_in_kernel) {
  if (Bug && gid == 0) *out = 0;
  __syncthreads();
  atomicAdd(out, in[gid]);
}

PLANTED(peek_before_atomic) {
  int seen;
  if (Bug) seen = *out;
  else seen = *static_cast<volatile int*>(out);
  if (in[gid] > seen) atomicMax(out, in[gid]);
}

PLANTED(block_atomic_across_blocks) { atomicAdd_block(&out[Bug ? 0 : bid], in[gid]); }

PLANTED(wide_store_over_neighbour) {
  if (tid != 0) return;
  if (bid == 0) *reinterpret_cast<long long*>(out) = -1;
  else reinterpret_cast<char*>(out)[Bug ? 7 : 8] = 1;
}

// Strong accesses race too, unless they overlap completely.
PLANTED(torn_pair) {
  if (tid != 0) return;
  if (bid == 1) {
    long long pair;
    ASM("ld.relaxed.gpu.b64 %0, [%1];" : "=l"(pair) : "l"(state));
    *reinterpret_cast<long long*>(out) = pair;
  } else if (Bug) {
    ASM("st.relaxed.gpu.b32 [%0], 1;" ::"l"(state));
    ASM("st.relaxed.gpu.b32 [%0+4], 2;" ::"l"(state));
  } else {
    ASM("st.relaxed.gpu.b64 [%0], 0x200000001;" ::"l"(state));
  }
}

__device__ int workspace[4][64];

PLANTED(one_workspace_for_all) {
  int* own = workspace[Bug ? 0 : bid];
  own[tid] = in[gid] + 1;
  __syncthreads();
  out[gid] = own[63 - tid];
}

PLANTED(scatter_with_duplicates) { out[in[gid] * (Bug ? 6 : 7) % 256] = gid + 1; }

PLANTED(heap_within_block) {
  __shared__ int* block;
  if (tid == 0) block = static_cast<int*>(malloc(64 * sizeof(int)));
  __syncthreads();
  block[tid] = in[tid];
  if (!Bug) __syncthreads();
  out[tid] = block[63 - tid];
  __syncthreads();
  if (tid == 0) free(block);
}
