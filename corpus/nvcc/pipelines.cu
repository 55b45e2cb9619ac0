// libcu++'s pipelines and barriers.
#include <cooperative_groups.h>

#include <cuda/barrier>
#include <cuda/pipeline>

#pragma nv_diag_suppress static_var_with_dynamic_init

namespace cg = cooperative_groups;
using Barrier = cuda::barrier<cuda::thread_scope_block>;

constexpr int kThreads = 128;

// Each thread keeps two of its own loads in flight.
extern "C" __global__ void thread_pipeline(const float4* in, float* out, int steps) {
  __shared__ float4 stages[2][kThreads];
  auto pipeline = cuda::make_pipeline();
  float total = 0;
  for (int step = 0, fetched = 0; step < steps; ++step) {
    for (; fetched < steps && fetched < step + 2; ++fetched) {
      pipeline.producer_acquire();
      cuda::memcpy_async(&stages[fetched % 2][threadIdx.x], &in[fetched * kThreads + threadIdx.x], sizeof(float4),
                         pipeline);
      pipeline.producer_commit();
    }
    pipeline.consumer_wait();
    const float4 corners = stages[step % 2][threadIdx.x];
    total += corners.x * corners.w - corners.y * corners.z;
    pipeline.consumer_release();
  }
  out[threadIdx.x] = total;
}

// The first warp only loads, and the others only compute.
extern "C" __global__ void partitioned_pipeline(const float* in, float* out, int steps) {
  constexpr int kWidth = kThreads - 32;
  __shared__ float stages[3][kWidth];
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 3> state;
  const bool is_producer = threadIdx.x < 32;
  auto pipeline = cuda::make_pipeline(cg::this_thread_block(), &state,
                                      is_producer ? cuda::pipeline_role::producer : cuda::pipeline_role::consumer);
  const int own = threadIdx.x - 32;
  float smoothed = 0;
  for (int step = 0; step < steps; ++step) {
    float* stage = stages[step % 3];
    if (is_producer) {
      pipeline.producer_acquire();
      for (int i = threadIdx.x; i < kWidth; i += 32)
        cuda::memcpy_async(&stage[i], &in[step * kWidth + i], sizeof(float), pipeline);
      pipeline.producer_commit();
    } else {
      pipeline.consumer_wait();
      smoothed = 0.75f * smoothed - stage[own] * stage[(own + 41) % kWidth];
      pipeline.consumer_release();
    }
  }
  if (!is_producer) out[own] = smoothed;
}

// The copy is aligned, so it becomes one bulk copy that the barrier counts in bytes.
extern "C" __global__ void barrier_convolution(const float* in, const float* taps, float* out, int tiles) {
  __shared__ alignas(16) float window[kThreads + 8];
  __shared__ Barrier barrier;
  const auto block = cg::this_thread_block();
  if (threadIdx.x == 0) init(&barrier, kThreads);
  block.sync();
  for (int tile = 0; tile < tiles; ++tile) {
    cuda::memcpy_async(block, window, in + tile * kThreads, cuda::aligned_size_t<16>(sizeof(window)), barrier);
    barrier.arrive_and_wait();
    float sum = 0;
    for (int i = 0; i < 9; ++i) sum += taps[i] * window[threadIdx.x + i];
    auto token = barrier.arrive();
    out[tile * kThreads + threadIdx.x] = sum;
    barrier.wait(std::move(token));
  }
}
