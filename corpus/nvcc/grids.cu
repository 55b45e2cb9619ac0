// Blocks that work together, in a cluster or across the grid.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

namespace cg = cooperative_groups;

constexpr int kThreads = 64;

// Each of four blocks holds a quarter of the bins.
extern "C" __global__ void __cluster_dims__(4)
    cluster_histogram(const unsigned char* samples, unsigned* bins, int count) {
  __shared__ unsigned own_bins[kThreads];
  const auto cluster = cg::this_cluster();
  own_bins[threadIdx.x] = 0;
  cluster.sync();
  for (int i = blockIdx.x * kThreads + threadIdx.x; i < count; i += gridDim.x * kThreads)
    atomicAdd(cluster.map_shared_rank(own_bins, samples[i] / kThreads) + samples[i] % kThreads, 1);
  cluster.sync();
  atomicAdd(&bins[cluster.thread_rank()], own_bins[threadIdx.x]);
}

// A row is as wide as a cluster, whose size the launch gives.
extern "C" __global__ void cluster_softmax(float* rows) {
  __shared__ float2 parts[kThreads / 32];
  const auto cluster = cg::this_cluster();
  const auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  float& own = rows[cg::this_grid().cluster_rank() * cluster.num_threads() + cluster.thread_rank()];
  const float score = 6 * own, warp_peak = cg::reduce(warp, score, cg::greater<float>());
  const float warp_mass = cg::reduce(warp, __expf(score - warp_peak), cg::plus<float>());
  if (warp.thread_rank() == 0) parts[warp.meta_group_rank()] = {warp_peak, warp_mass};
  cluster.sync();
  float peak = -INFINITY, mass = 0;
  for (unsigned i = 0; i < cluster.num_threads() / 32; ++i) {
    const float2 part = cluster.map_shared_rank(parts, i / 2)[i % 2];
    const float new_peak = fmaxf(peak, part.x);
    mass = mass * __expf(peak - new_peak) + part.y * __expf(part.x - new_peak);
    peak = new_peak;
  }
  auto token = cluster.barrier_arrive();
  own = expf(score - peak) / mass;
  cluster.barrier_wait(std::move(token));
}

// A wave on a ring of one point for each thread, with the whole grid meeting after each step.
extern "C" __global__ void grid_wave(float* now, float* before, int steps) {
  const auto grid = cg::this_grid();
  const int size = grid.num_threads(), own = grid.thread_rank();
  for (int step = 0; step < steps; ++step) {
    const float bend = now[(own + 1) % size] + now[(own + size - 1) % size] - 2 * now[own];
    before[own] = 1.99f * now[own] - 0.99f * before[own] + 0.3f * bend;
    grid.sync();
    float* const newest = before;
    before = now;
    now = newest;
  }
}
