// libcu++'s atomics, barriers, latches, semaphores and pipelines.
#include <cooperative_groups.h>

#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/latch>
#include <cuda/pipeline>
#include <cuda/semaphore>

#include "kernels.cuh"

#pragma nv_diag_suppress static_var_with_dynamic_init

namespace cg = cooperative_groups;
constexpr auto kBlock = cuda::thread_scope_block;
constexpr auto kDevice = cuda::thread_scope_device;

KERNEL(atomic_ref_message) {
  cuda::atomic_ref<int, kDevice> flag(state[tid]);
  if (bid == 1) {
    unwritten[tid] = in[tid];
    flag.store(1, cuda::memory_order_release);
    flag.notify_all();
  } else {
    flag.wait(0, cuda::memory_order_acquire);
    out[tid] = unwritten[tid];
  }
}

KERNEL(atomic_ref_fences) {
  cuda::atomic_ref<int, kDevice> arrived(*state);
  unwritten[gid] = in[gid];
  cuda::atomic_thread_fence(cuda::memory_order_release, kDevice);
  if (arrived.fetch_add(1, cuda::memory_order_relaxed) != gridDim.x * blockDim.x - 1) return;
  cuda::atomic_thread_fence(cuda::memory_order_acquire, kDevice);
  ROLLED for (int i = 0; i < gridDim.x * blockDim.x; ++i) *out += unwritten[i];
}

// Bytes go through a compare-and-swap of their word.
KERNEL(atomic_ref_small_and_float) {
  cuda::atomic_ref<unsigned char, kDevice>(reinterpret_cast<unsigned char*>(state)[gid % 7]).fetch_add(1);
  cuda::atomic_ref<float, kDevice>(*reinterpret_cast<float*>(out)).fetch_max(static_cast<float>(in[gid]));
}

// Peterson's lock, which needs sequential consistency.
KERNEL(atomic_ref_peterson) {
  cuda::atomic_ref<int, kDevice> wanted(state[bid]), contested(state[1 - bid]), yields(state[2]);
  ROLLED for (int round = 0; round < 3; ++round) {
    wanted = 1;
    yields = bid;
    while (contested == 1 && yields == bid) {}
    *out += bid + 1;
    wanted = 0;
  }
}

KERNEL(barrier_with_completion) {
  __shared__ int tile[64];
  __shared__ int total;
  const auto add_up = [] {
    total = 0;
    ROLLED for (const int value : tile) total += value;
  };
  using Barrier = cuda::barrier<kBlock, decltype(add_up)>;
  __shared__ alignas(Barrier) char storage[sizeof(Barrier)];
  if (tid == 0) new (storage) Barrier(64, add_up);
  __syncthreads();
  ROLLED for (int round = 0; round < 3; ++round) {
    tile[tid] = in[round * 64 + tid];
    reinterpret_cast<Barrier*>(storage)->arrive_and_wait();
    out[round * 64 + tid] = total;
  }
}

KERNEL(barrier_with_drops) {
  __shared__ cuda::barrier<kBlock> barrier;
  __shared__ int sums[64];
  if (tid == 0) init(&barrier, 64);
  __syncthreads();
  sums[tid] = in[tid];
  ROLLED for (int half = 32; half > 0; half /= 2) {
    if (tid >= half) return barrier.arrive_and_drop();
    barrier.arrive_and_wait();
    sums[tid] += sums[tid + half];
  }
  *out = sums[0];
}

KERNEL(barrier_across_blocks) {
  auto* barrier = reinterpret_cast<cuda::barrier<kDevice>*>(state);
  if (gid == 0) init(barrier, gridDim.x * blockDim.x);
  cg::this_grid().sync();
  unwritten[gid] = in[gid];
  barrier->arrive_and_wait();
  out[gid] = unwritten[gid ^ 32];
}

__device__ cuda::latch<kDevice> produced(64);

KERNEL(latch_across_blocks) {
  if (bid > 0) {
    unwritten[gid] = in[gid];
    produced.count_down();
  } else {
    produced.wait();
    out[tid] = unwritten[32 + tid] + unwritten[64 + tid];
  }
}

__device__ cuda::binary_semaphore<kDevice> mutex(1);

KERNEL(semaphore_as_mutex) {
  mutex.acquire();
  *out += in[gid];
  mutex.release();
}

KERNEL(semaphores_of_a_ring) {
  using Semaphore = cuda::counting_semaphore<kBlock, 4>;
  __shared__ Semaphore filled, vacant;
  __shared__ int ring[4];
  if (tid == 0) {
    new (&filled) Semaphore(0);
    new (&vacant) Semaphore(4);
  }
  __syncthreads();
  ROLLED for (int item = 0; item < 10; ++item) {
    if (tid == 0) {
      vacant.acquire();
      ring[item % 4] = in[item];
      filled.release();
    } else if (tid == 32) {
      filled.acquire();
      out[item] = ring[item % 4];
      vacant.release();
    }
  }
}

KERNEL(unified_pipeline) {
  __shared__ int stages[2][64];
  __shared__ cuda::pipeline_shared_state<kBlock, 2> shared_state;
  const cg::thread_block block = cg::this_thread_block();
  auto pipeline = cuda::make_pipeline(block, &shared_state);
  int sum = 0;
  ROLLED for (int step = 0, fetched = 0; step < 5; ++step) {
    ROLLED for (; fetched < 5 && fetched < step + 2; ++fetched) {
      pipeline.producer_acquire();
      cuda::memcpy_async(block, stages[fetched % 2], in + fetched * 64, sizeof stages[0], pipeline);
      pipeline.producer_commit();
    }
    pipeline.consumer_wait();
    sum += stages[step % 2][63 - tid];
    pipeline.consumer_release();
  }
  out[tid] = sum;
}
