// Races between the lanes of one warp, which have not run in lockstep since Volta.
#include "kernels.cuh"

PLANTED(neighbour_lane) {
  __shared__ int tile[32];
  tile[tid] = in[tid];
  if (!Bug) __syncwarp();
  out[tid] = tile[tid ^ 1];
}

PLANTED(last_warp_of_sum) {
  __shared__ int sums[32];
  sums[tid] = in[tid];
  __syncwarp();
  ROLLED for (int half = 16; half > 0; half /= 2) {
    if (tid < half) sums[tid] += sums[tid + half];
    if (!Bug) __syncwarp();
  }
  if (tid == 0) *out = sums[0];
}

// A __syncwarp() after each line is not enough, when one line both reads and writes.
PLANTED(butterfly_in_place) {
  __shared__ int sums[32];
  sums[tid] = in[tid] + 1;
  ROLLED for (int distance = 16; distance > 0; distance /= 2) {
    __syncwarp();
    const int other = sums[tid ^ distance];
    if (!Bug) __syncwarp();
    sums[tid] += other;
  }
  out[tid] = sums[tid];
}

PLANTED(halves_sync_apart) {
  __shared__ int tile[32];
  tile[tid] = in[tid];
  __syncwarp(tid < 16 ? 0x0000FFFF : 0xFFFF0000);
  out[tid] = tile[tid ^ (Bug ? 16 : 8)];
}

PLANTED(assumed_reconvergence) {
  __shared__ int chosen;
  if (in[tid] == 7) chosen = atomicAdd(state, 32) + 1;
  if (!Bug) __syncwarp();
  out[tid] = chosen;
}

// Votes and shuffles wait for the lanes, but do not order their memory.
PLANTED(vote_for_barrier) {
  __shared__ int tile[32];
  tile[tid] = in[tid];
  const int odd = __ballot_sync(kAllLanes, in[tid] % 2);
  if (!Bug) __syncwarp();
  out[tid] = tile[31 - tid] + odd;
}

PLANTED(lanes_store_to_one_word) { out[Bug ? tid / 2 : tid] = in[tid] + 1; }

PLANTED(lanes_shift_in_place) {
  const int next = out[tid + 1];
  if (!Bug) __syncwarp();
  out[tid] = next + in[tid] + 1;
}
