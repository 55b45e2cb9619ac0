// Barriers that only some threads reach, and member masks that name the wrong lanes.
#include "kernels.cuh"

PLANTED(barrier_in_bounds_check) {
  __shared__ int tile[64];
  int value = 0;
  if (tid < in[48]) {
    tile[tid] = in[tid];
    if (Bug) __syncthreads();
  }
  if (!Bug) __syncthreads();
  if (tid < in[48]) value = tile[47 - tid];
  out[tid] = value;
}

PLANTED(barrier_in_one_warp) {
  if (tid < 32) {
    state[tid] = in[tid];
    if (Bug) __syncthreads();
  }
  if (!Bug) __syncthreads();
  out[tid] = in[tid];
}

// The comments keep the compiler from merging the two.
PLANTED(barrier_in_each_branch) {
  if (in[tid] % 2 == 0) {
    out[tid] = 1;
    if (Bug) ASM("bar.sync 0; // even" ::);
  } else {
    state[tid] = 1;
    if (Bug) ASM("bar.sync 0; // odd" ::);
  }
  if (!Bug) __syncthreads();
}

PLANTED(barrier_in_ragged_loop) {
  const int count = in[100];
  int sum = 0;
  ROLLED for (int i = tid; (Bug ? i : i - tid) < count; i += 64) {
    if (i < count) sum += in[i];
    __syncthreads();
  }
  out[tid] = sum;
}

// The second warp's one barrier pairs with the first warp's extra one.
PLANTED(extra_barrier_in_one_warp) {
  if (tid < in[Bug ? 32 : 64]) {
    state[tid] = in[tid];
    __syncthreads();
  }
  out[tid] = in[tid];
  __syncthreads();
  out[64 + tid] = in[tid];
}

PLANTED(continue_skips_barrier) {
  ROLLED for (int step = 0; step < in[3]; ++step) {
    const bool idle = in[tid] % 4 == step;
    if (Bug && idle) continue;
    if (!idle) out[tid] += step;
    __syncthreads();
  }
}

__device__ __noinline__ int count_odd(int value) { return __syncthreads_count(value % 2); }

PLANTED(barrier_hidden_in_callee) {
  int count = 0;
  if (tid < in[40] || !Bug) count = count_odd(in[tid]);
  out[tid] = count;
}

PLANTED(warps_at_different_barriers) {
  ASM("bar.sync %0, 64;" ::"r"(Bug ? 1 + tid / 32 : 1));
  out[tid] = in[tid];
}

PLANTED(lane_outside_shuffle_mask) { out[tid] = __shfl_sync(Bug ? in[255] * 257 : kAllLanes, in[tid], 0); }

// 1 << 32 is not what the mask of a full warp needs.
PLANTED(mask_one_lane_short) {
  const unsigned mask = kAllLanes >> in[Bug ? 1 : 0];
  out[tid] = __ballot_sync(mask, in[tid] % 2);
}

PLANTED(syncwarp_of_first_tile) {
  const int first_lane = Bug ? in[0] : tid / 8 * 8;
  __syncwarp(0xFFU << first_lane);
  out[tid] = in[tid];
}

PLANTED(source_outside_mask) {
  if (tid >= 16) return;
  int sum = in[tid];
  ROLLED for (int distance = Bug ? 16 : 8; distance > 0; distance /= 2) sum += __shfl_xor_sync(0xFFFF, sum, distance);
  out[tid] = sum;
}

// The block's second warp has 16 lanes.
PLANTED(source_beyond_block) {
  const int lanes = tid < 32 || Bug ? 32 : 16;
  out[tid] = __shfl_sync(kAllLanes >> (32 - lanes), in[tid], lanes - 1);
}

PLANTED(masks_disagree) {
  const unsigned lower = Bug ? kAllLanes : 0x0000FFFF;
  out[tid] = __reduce_add_sync(tid < in[16] ? lower : 0xFFFF0000, in[tid]);
}

// The other lanes wait at the barrier for those that wait for them.
PLANTED(full_mask_in_branch) {
  int value = in[tid];
  const bool takes_part = value < 20;
  const unsigned mask = Bug ? kAllLanes : __ballot_sync(kAllLanes, takes_part);
  if (takes_part) value = __shfl_sync(mask, value, 3);
  __syncthreads();
  out[tid] = value;
}

PLANTED(full_mask_in_ragged_loop) {
  const int count = in[40];
  ROLLED for (int i = tid; (Bug ? i : i - tid) < count; i += 32) {
    const int last = __shfl_sync(kAllLanes, in[i], 31);
    if (i < count) out[i] = last;
  }
}
