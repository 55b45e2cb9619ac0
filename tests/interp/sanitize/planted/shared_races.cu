// Races between the warps of a block, in shared memory.
#include "kernels.cuh"

PLANTED(reverse) {
  __shared__ int tile[64];
  tile[tid] = in[tid];
  if (!Bug) __syncthreads();
  out[tid] = tile[63 - tid];
}

PLANTED(tree_sum) {
  __shared__ int sums[128];
  sums[tid] = in[tid];
  __syncthreads();
  ROLLED for (int half = 64; half > 0; half /= 2) {
    if (tid < half) sums[tid] += sums[tid + half];
    if (!Bug) __syncthreads();
  }
  if (tid == 0) *out = sums[0];
}

// The next tile is loaded while slower threads still read this one.
PLANTED(tile_reuse) {
  __shared__ int tile[64];
  int sum = 0;
  ROLLED for (int step = 0; step < 3; ++step) {
    tile[tid] = in[step * 64 + tid];
    __syncthreads();
    sum += tile[63 - tid];
    if (!Bug) __syncthreads();
  }
  out[tid] = sum;
}

PLANTED(scan_in_place) {
  __shared__ int sums[64];
  sums[tid] = in[tid] + 1;
  ROLLED for (int distance = 1; distance < 64; distance *= 2) {
    __syncthreads();
    const int before = tid >= distance ? sums[tid - distance] : 0;
    if (!Bug) __syncthreads();
    sums[tid] += before;
  }
  out[tid] = sums[tid];
}

// Two buffers need only one barrier a step, if they do take turns.
PLANTED(double_buffer) {
  __shared__ int tiles[2][64];
  int value = in[tid];
  ROLLED for (int step = 0; step < 4; ++step) {
    int* tile = tiles[Bug ? step / 2 : step % 2];
    tile[tid] = value;
    __syncthreads();
    value += tile[63 - tid] + 1;
  }
  out[tid] = value;
}

PLANTED(leader_of_each_warp) {
  __shared__ int chosen;
  if ((Bug ? tid % 32 : tid) == 0) chosen = in[tid] + 1;
  __syncthreads();
  out[tid] = chosen;
}

// Only the last thread of one warp and the first of the next collide.
PLANTED(halo_off_by_one) {
  __shared__ int tile[65];
  tile[tid] = in[tid];
  if (tid == (Bug ? 31 : 63)) tile[tid + 1] = -1;
  __syncthreads();
  out[tid] = tile[tid];
}

PLANTED(histogram_increment) {
  __shared__ int bins[64];
  bins[tid] = 0;
  __syncthreads();
  int* bin = &bins[in[tid] % 32];
  if (Bug) ++*bin;
  else atomicAdd(bin, 1);
  __syncthreads();
  out[tid] = bins[tid];
}

PLANTED(histogram_clear) {
  __shared__ int bins[64];
  bins[tid] = 0;
  if (!Bug) __syncthreads();
  atomicAdd(&bins[63 - in[tid]], 1);
  __syncthreads();
  out[tid] = bins[tid];
}

PLANTED(count_read_early) {
  __shared__ int count;
  if (tid == 0) count = 0;
  __syncthreads();
  if (in[tid] % 3 == 0) atomicAdd(&count, 1);
  if (!Bug) __syncthreads();
  if (tid == 0) *out = count;
}

PLANTED(transpose_after_syncwarp) {
  __shared__ int tile[8][9];
  tile[tid / 8][tid % 8] = in[tid];
  if (Bug) __syncwarp();
  else __syncthreads();
  out[tid] = tile[tid % 8][tid / 8];
}

PLANTED(fence_for_barrier) {
  __shared__ int tile[64];
  tile[tid] = in[tid];
  if (Bug) __threadfence_block();
  else __syncthreads();
  out[tid] = tile[tid ^ 32];
}

// Bytes of one word may have different writers, but its reader needs them all.
PLANTED(bytes_then_word) {
  __shared__ int words[16];
  reinterpret_cast<char*>(words)[tid % 16 * 4 + tid / 16] = static_cast<char>(in[tid]);
  if (Bug) __syncwarp();
  else __syncthreads();
  if (tid < 16) out[tid] = words[tid];
}

PLANTED(vector_over_word) {
  __shared__ int4 vectors[32];
  if (tid < 32) vectors[tid] = reinterpret_cast<const int4*>(in)[tid];
  if (!Bug) __syncthreads();
  if (tid == 40) vectors[5].w = -1;
  __syncthreads();
  out[tid] = reinterpret_cast<int*>(vectors)[tid];
}

PLANTED(bits_of_one_word) {
  __shared__ int seen;
  if (tid == 0) seen = 0;
  __syncthreads();
  if (tid % 32 == 0) {
    if (Bug) seen |= 1 << tid / 32;
    else atomicOr(&seen, 1 << tid / 32);
  }
  __syncthreads();
  out[tid] = seen;
}

// As with CUB's temporary storage.
PLANTED(union_reuse) {
  __shared__ union {
    int words[64];
    short halves[128];
  } storage;
  storage.words[tid] = in[tid];
  __syncthreads();
  const int mirrored = storage.words[63 - tid];
  if (!Bug) __syncthreads();
  storage.halves[tid] = static_cast<short>(mirrored + 100);
  __syncthreads();
  out[tid] = storage.halves[tid ^ 1];
}

PLANTED(next_work_item) {
  __shared__ int item;
  int sum = 0;
  ROLLED for (int round = 0; round < 3; ++round) {
    if (tid == 0) item = atomicAdd(state, 1);
    __syncthreads();
    sum += in[item * 64 + tid];
    if (!Bug) __syncthreads();
  }
  out[tid] = sum;
}

__device__ __noinline__ void put(int* at, int value) { *at = value; }

PLANTED(generic_pointer_in_callee) {
  __shared__ int tile[64];
  put(in[0] == 0 ? &tile[tid] : &state[tid], in[tid]);
  if (!Bug) __syncthreads();
  out[tid] = tile[63 - tid];
}

PLANTED(ldmatrix_of_other_warp) {
  __shared__ alignas(16) int rows[2][8][4];
  rows[tid / 32][tid % 32 / 4][tid % 4] = in[tid];
  if (Bug) __syncwarp();
  else __syncthreads();
  ASM("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];"
      : "=r"(out[tid]) : "r"(shared_address(rows[1 - tid / 32][tid % 8])));
}

DEVICE void sync_two_warps(int barrier) { ASM("bar.sync %0, 64;" ::"r"(barrier)); }
DEVICE void arrive_two_warps(int barrier) { ASM("bar.arrive %0, 64;" ::"r"(barrier)); }

// Warps 0 and 2 trade, as do 1 and 3.
PLANTED(wrong_named_barrier) {
  __shared__ int tile[128];
  tile[tid] = in[tid];
  sync_two_warps(1 + (Bug ? tid / 64 : tid / 32 % 2));
  out[tid] = tile[tid ^ 64];
}

PLANTED(arrive_before_write) {
  __shared__ int tile[32];
  if (tid < 32) {
    if (Bug) arrive_two_warps(1);
    tile[tid] = in[tid];
    if (!Bug) arrive_two_warps(1);
  } else {
    sync_two_warps(1);
    out[tid] = tile[tid - 32];
  }
}

PLANTED(consumer_only_arrives) {
  __shared__ int tile[32];
  if (tid < 32) {
    tile[tid] = in[tid];
    arrive_two_warps(1);
  } else {
    if (Bug) arrive_two_warps(1);
    else sync_two_warps(1);
    out[tid] = tile[tid - 32];
  }
}

PLANTED(producer_runs_ahead) {
  __shared__ int tile[32];
  ROLLED for (int round = 0; round < 2; ++round) {
    if (tid < 32) {
      if (!Bug && round > 0) sync_two_warps(3);
      tile[tid] = in[round * 32 + tid];
      arrive_two_warps(1 + round);
    } else {
      sync_two_warps(1 + round);
      out[round * 64 + tid] = tile[tid - 32];
      if (!Bug && round == 0) arrive_two_warps(3);
    }
  }
}
