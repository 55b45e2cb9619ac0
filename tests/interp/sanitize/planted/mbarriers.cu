// Misused mbarriers. Unless it says otherwise, a kernel's first warp produces and its second consumes.
#include "hopper.cuh"

PLANTED(mbarrier_never_initialized) {
  __shared__ Barrier barrier;
  if (!Bug) barrier.set_up(64);
  barrier.arrive();
  barrier.wait<Bug>(0);
  out[tid] = in[tid];
}

PLANTED(mbarrier_used_during_init) {
  __shared__ Barrier barrier;
  if (tid == 0) barrier.init(64);
  if (!Bug) __syncthreads();
  barrier.arrive();
  barrier.wait<Bug>(0);
  out[tid] = in[tid];
}

PLANTED(mbarrier_not_awaited) {
  __shared__ Barrier full;
  __shared__ int tile[64];
  full.set_up(64);
  tile[tid] = in[tid];
  full.arrive();
  if (!Bug) full.wait(0);
  out[tid] = tile[63 - tid];
}

// A new mbarrier lets a wait for parity 1 through at once.
PLANTED(wrong_parity) {
  __shared__ Barrier full;
  __shared__ int tile[32];
  full.set_up(32);
  if (tid < 32) {
    tile[tid] = in[tid];
    full.arrive();
  } else {
    full.wait<Bug>(Bug ? 1 : 0);
    out[tid] = tile[tid - 32];
  }
}

PLANTED(parity_never_flips) {
  __shared__ Barrier full;
  __shared__ int tile[32];
  full.set_up(32);
  ROLLED for (int round = 0; round < 2; ++round) {
    if (tid < 32) {
      tile[tid] = in[round * 32 + tid];
      full.arrive();
    } else {
      full.wait<Bug>(Bug ? 0 : round % 2);
      out[round * 64 + tid] = tile[tid - 32];
    }
    __syncthreads();
  }
}

PLANTED(mbarrier_arrival_before_write) {
  __shared__ Barrier full;
  __shared__ int tile[32];
  full.set_up(32);
  if (tid < 32) {
    if (Bug) full.arrive();
    tile[tid] = in[tid];
    if (!Bug) full.arrive();
  } else {
    full.wait(0);
    out[tid] = tile[tid - 32];
  }
}

// Two warps produce, and the third consumes.
PLANTED(count_too_small) {
  __shared__ Barrier full;
  __shared__ int tile[64];
  full.set_up(Bug ? 1 : 2);
  if (tid < 64) {
    tile[tid] = in[tid];
    __syncwarp();
    if (tid % 32 == 0) full.arrive();
  } else {
    full.wait<Bug>(0);
    out[tid] = tile[tid - 64] + tile[tid - 32];
  }
}

PLANTED(one_lane_arrives_for_all) {
  __shared__ Barrier full;
  __shared__ int tile[32];
  full.set_up(1);
  if (tid < 32) {
    tile[tid] = in[tid];
    if (!Bug) __syncwarp();
    if (tid == 0) full.arrive();
  } else {
    full.wait(0);
    out[tid] = tile[tid - 32];
  }
}

PLANTED(relaxed_arrival) {
  __shared__ Barrier full;
  __shared__ int tile[32];
  full.set_up(32);
  if (tid < 32) {
    tile[tid] = in[tid];
    if (Bug) ASM("mbarrier.arrive.relaxed.cta.shared.b64 _, [%0];" ::"r"(full.address()));
    else full.arrive();
  } else {
    full.wait(0);
    out[tid] = tile[tid - 32];
  }
}

PLANTED(stage_refilled_early) {
  __shared__ Barrier full[2], empty;
  __shared__ int tile[32];
  full[0].set_up(32);
  full[1].set_up(32);
  empty.set_up(32);
  ROLLED for (int round = 0; round < 2; ++round) {
    if (tid < 32) {
      if (!Bug && round > 0) empty.wait(0);
      tile[tid] = in[round * 32 + tid];
      full[round].arrive();
    } else {
      full[round].wait(0);
      out[round * 64 + tid] = tile[tid - 32];
      if (round == 0) empty.arrive();
    }
  }
}
