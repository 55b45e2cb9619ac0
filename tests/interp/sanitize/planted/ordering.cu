// Flags, fences and locks that fall short of the manual's release and acquire patterns.
#include "kernels.cuh"

#define STORE(how, at, value) ASM("st." how ".b32 [%0], %1;" ::"l"(at), "r"(value))
#define AWAIT(how, at, value) \
  for (int seen = -1; seen != (value);) ASM("ld." how ".b32 %0, [%1];" : "=r"(seen) : "l"(at))

// In those up to `relay`, each block has one thread, and block 0 sends out[0] to block 1.

PLANTED(plain_flag) {
  if (bid == 0) {
    out[0] = 42;
    __threadfence();
    if (Bug) STORE("weak", state, 1);
    else STORE("volatile", state, 1);
  } else {
    AWAIT("volatile", state, 1);
    __threadfence();
    out[1] = out[0];
  }
}

PLANTED(volatile_flag_alone) {
  if (bid == 0) {
    out[0] = 42;
    if (!Bug) __threadfence();
    STORE("volatile", state, 1);
  } else {
    AWAIT("volatile", state, 1);
    if (!Bug) __threadfence();
    out[1] = out[0];
  }
}

PLANTED(missing_release) {
  if (bid == 0) {
    out[0] = 42;
    if (Bug) STORE("relaxed.gpu", state, 1);
    else STORE("release.gpu", state, 1);
  } else {
    AWAIT("acquire.gpu", state, 1);
    out[1] = out[0];
  }
}

PLANTED(missing_acquire) {
  if (bid == 0) {
    out[0] = 42;
    STORE("release.gpu", state, 1);
  } else {
    AWAIT("relaxed.gpu", state, 1);
    if (!Bug) ASM("fence.acq_rel.gpu;" ::);
    out[1] = out[0];
  }
}

PLANTED(narrow_release) {
  if (bid == 0) {
    out[0] = 42;
    if (Bug) STORE("release.cta", state, 1);
    else STORE("release.sys", state, 1);
  } else {
    AWAIT("acquire.gpu", state, 1);
    out[1] = out[0];
  }
}

PLANTED(narrow_acquire_fence) {
  if (bid == 0) {
    out[0] = 42;
    STORE("release.gpu", state, 1);
  } else {
    AWAIT("relaxed.gpu", state, 1);
    if (Bug) ASM("fence.acq_rel.cta;" ::);
    else ASM("fence.acq_rel.gpu;" ::);
    out[1] = out[0];
  }
}

PLANTED(threadfence_block_for_grid) {
  if (bid == 0) {
    out[0] = 42;
    if (Bug) __threadfence_block();
    else __threadfence();
    atomicExch(state, 1);
  } else {
    while (atomicAdd(state, 0) == 0) {}
    __threadfence();
    out[1] = out[0];
  }
}

PLANTED(fence_after_flag) {
  if (bid == 0) {
    out[0] = 42;
    if (!Bug) __threadfence();
    STORE("relaxed.gpu", state, 1);
    if (Bug) __threadfence();
  } else {
    AWAIT("acquire.gpu", state, 1);
    out[1] = out[0];
  }
}

PLANTED(fence_before_poll) {
  if (bid == 0) {
    out[0] = 42;
    STORE("release.gpu", state, 1);
  } else {
    if (Bug) __threadfence();
    AWAIT("relaxed.gpu", state, 1);
    if (!Bug) __threadfence();
    out[1] = out[0];
  }
}

PLANTED(write_after_fence) {
  if (bid == 0) {
    if (!Bug) out[0] = 42;
    __threadfence();
    if (Bug) out[0] = 42;
    STORE("relaxed.gpu", state, 1);
  } else {
    AWAIT("acquire.gpu", state, 1);
    out[1] = out[0];
  }
}

// Unlike a fence, a releasing store covers only its own flag.
PLANTED(release_of_other_flag) {
  if (bid == 0) {
    out[0] = 42;
    STORE("release.gpu", &state[0], 1);
    STORE("relaxed.gpu", &state[1], 1);
  } else {
    AWAIT("acquire.gpu", &state[Bug ? 1 : 0], 1);
    out[1] = out[0];
  }
}

// The manual's litmus test. The second flag only makes the reduction come later.
PLANTED(red_as_acquire) {
  if (bid == 0) {
    out[0] = 42;
    STORE("release.gpu", &state[0], 1);
    STORE("relaxed.gpu", &state[1], 1);
  } else {
    AWAIT("relaxed.gpu", &state[1], 1);
    if (Bug) ASM("red.relaxed.gpu.add.u32 [%0], 2;" ::"l"(state));
    else while (atomicOr(state, 2) % 2 == 0) {}
    ASM("fence.acq_rel.gpu;" ::);
    out[1] = out[0];
  }
}

// The receiver's read is not ordered before the sender's next write.
PLANTED(relaxed_acknowledgement) {
  if (bid == 0) {
    out[0] = 42;
    STORE("release.gpu", state, 1);
    AWAIT("acquire.gpu", state, 2);
    out[0] = 43;
  } else {
    AWAIT("acquire.gpu", state, 1);
    out[1] = out[0];
    if (Bug) STORE("relaxed.gpu", state, 2);
    else STORE("release.gpu", state, 2);
  }
}

// A third block's atomic passes a release on, and its store does not.
PLANTED(relay) {
  if (bid == 0) {
    out[0] = 42;
    STORE("release.gpu", state, 1);
  } else if (bid == 2) {
    AWAIT("relaxed.gpu", state, 1);
    if (Bug) STORE("relaxed.gpu", state, 2);
    else atomicAdd(state, 1);
  } else {
    // Only the last read acquires, so that it cannot see the first block's own store.
    AWAIT("relaxed.gpu", &state[1], 1);
    AWAIT("acquire.gpu", state, 2);
    out[1] = out[0];
  }
  if (bid == 2) STORE("relaxed.gpu", &state[1], 1);
}

PLANTED(leader_publishes_early) {
  if (bid == 0) {
    out[tid] = in[tid] + 1;
    if (!Bug) __syncthreads();
    if (tid == 0) STORE("release.gpu", state, 1);
  } else {
    AWAIT("acquire.gpu", state, 1);
    out[gid] = out[tid];
  }
}

PLANTED(only_leader_waits) {
  if (bid == 0) {
    out[tid] = in[tid] + 1;
    __syncthreads();
    if (tid == 0) STORE("release.gpu", state, 1);
  } else {
    if (tid == 0) AWAIT("acquire.gpu", state, 1);
    if (!Bug) __syncthreads();
    out[gid] = out[tid];
  }
}

PLANTED(shared_flag_without_fence) {
  __shared__ int message, flag;
  if (tid == 0) flag = 0;
  __syncthreads();
  if (tid == 0) {
    message = in[42];
    if (!Bug) __threadfence_block();
    STORE("volatile", &flag, 1);
  } else if (tid == 32) {
    AWAIT("volatile", &flag, 1);
    __threadfence_block();
    *out = message;
  }
}

PLANTED(last_block_sums) {
  __shared__ bool is_last;
  if (tid == 0) {
    out[1 + bid] = in[bid] + 1;
    if (!Bug) __threadfence();
    is_last = atomicAdd(state, 1) == gridDim.x - 1;
    __threadfence();
  }
  __syncthreads();
  if (is_last && tid < gridDim.x) atomicAdd(out, out[1 + tid]);
}

PLANTED(grid_barrier_without_fences) {
  out[gid] = in[gid] + 1;
  __syncthreads();
  if (tid == 0) {
    if (!Bug) __threadfence();
    atomicAdd(state, 1);
    AWAIT("volatile", state, gridDim.x);
    if (!Bug) __threadfence();
  }
  __syncthreads();
  out[1024 + gid] = out[gid ^ 64];
}

PLANTED(tail_moves_first) {
  ROLLED for (int item = 0; item < 4; ++item) {
    if (bid == 0) {
      if (!Bug) out[item] = in[item] + 1;
      STORE("release.gpu", &state[item], 1);
      if (Bug) out[item] = in[item] + 1;
    } else {
      AWAIT("acquire.gpu", &state[item], 1);
      out[4] += out[item];
    }
  }
}

#define LOCK(how, at) \
  for (int held = 1; held != 0;) ASM("atom." how ".cas.b32 %0, [%1], 0, 1;" : "=r"(held) : "l"(at))

PLANTED(lock_without_fences) {
  while (atomicCAS(state, 0, 1) != 0) {}
  if (!Bug) __threadfence();
  *out += gid + 1;
  if (!Bug) __threadfence();
  atomicExch(state, 0);
}

PLANTED(relaxed_lock) {
  if (Bug) LOCK("relaxed.gpu", state);
  else LOCK("acquire.gpu", state);
  *out += gid + 1;
  STORE("release.gpu", state, 0);
}

PLANTED(relaxed_unlock) {
  LOCK("acquire.gpu", state);
  *out += gid + 1;
  if (Bug) STORE("relaxed.gpu", state, 0);
  else STORE("release.gpu", state, 0);
}

PLANTED(lock_for_each_block) {
  int* lock = &state[Bug ? bid : 0];
  LOCK("acquire.gpu", lock);
  *out += gid + 1;
  STORE("release.gpu", lock, 0);
}

PLANTED(write_after_unlock) {
  LOCK("acquire.gpu", state);
  const int total = *out + gid + 1;
  if (!Bug) *out = total;
  STORE("release.gpu", state, 0);
  if (Bug) *out = total;
}

PLANTED(reader_skips_lock) {
  const bool locks = bid == 0 || !Bug;
  if (locks) LOCK("acquire.gpu", state);
  if (bid == 0) out[0] += tid + 1;
  else out[1 + tid] = out[0];
  if (locks) STORE("release.gpu", state, 0);
}

PLANTED(ticket_lock_with_block_fences) {
  const int ticket = atomicAdd(&state[0], 1);
  AWAIT("volatile", &state[1], ticket);
  if (Bug) __threadfence_block();
  else __threadfence();
  *out += gid + 1;
  if (Bug) __threadfence_block();
  else __threadfence();
  STORE("volatile", &state[1], ticket + 1);
}
