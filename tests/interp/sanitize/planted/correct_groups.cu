// Cooperative groups.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

#include <cuda/barrier>

#include "kernels.cuh"

namespace cg = cooperative_groups;

KERNEL(groups_grid_sync) {
  const cg::grid_group grid = cg::this_grid();
  int value = in[gid];
  ROLLED for (int step = 0; step < 3; ++step) {
    unwritten[gid] = value;
    grid.sync();
    value += unwritten[grid.size() - 1 - gid];
    grid.sync();
  }
  out[gid] = value;
}

KERNEL(groups_split_barriers) {
  __shared__ int tile[64];
  const cg::grid_group grid = cg::this_grid();
  const cg::thread_block block = cg::this_thread_block();
  state[gid] = in[gid];
  auto token = grid.barrier_arrive();
  tile[tid] = in[tid];
  block.barrier_wait(block.barrier_arrive());
  grid.barrier_wait(std::move(token));
  out[gid] = state[gid ^ 64] + tile[63 - tid];
}

KERNEL(groups_memcpy_async) {
  __shared__ alignas(16) int stages[2][256];
  const cg::thread_block block = cg::this_thread_block();
  const cuda::aligned_size_t<16> bytes(sizeof stages[0]);
  int sum = 0;
  cg::memcpy_async(block, stages[0], in, bytes);
  ROLLED for (int step = 0; step < 4; ++step) {
    cg::memcpy_async(block, stages[(step + 1) % 2], in + (step + 1) * 256, bytes);
    cg::wait_prior<1>(block);
    sum += stages[step % 2][255 - tid];
    block.sync();
  }
  cg::wait(block);
  out[tid] = sum;
}

KERNEL(groups_tiles) {
  __shared__ int words[64];
  const auto tile = cg::tiled_partition<8>(cg::this_thread_block());
  words[tid] = cg::inclusive_scan(tile, in[tid]) + cg::exclusive_scan(tile, in[tid]);
  tile.sync();
  const float largest = cg::reduce(tile, static_cast<float>(words[tid ^ 7]), cg::greater<float>());
  out[tid] = static_cast<int>(largest) + tile.shfl_up(in[tid], 1) + static_cast<int>(tile.ballot(in[tid] % 2));
}

KERNEL(groups_tiles_of_two_warps) {
  __shared__ int words[128];
  const auto tile = cg::tiled_partition<64>(cg::this_thread_block());
  words[tid] = cg::reduce(tile, in[tid], cg::plus<int>());
  tile.sync();
  const int sum = cg::inclusive_scan(tile, words[tid ^ 63]);
  // Without this, lanes can overtake the one that resets the library's barrier, and the shuffle reads a stale slot.
  __syncwarp();
  out[tid] = sum + tile.shfl(in[tid], 40);
}

KERNEL(groups_aggregated_atomic) {
  if (in[gid] % 3 != 0) return;
  const cg::coalesced_group active = cg::coalesced_threads();
  int first;
  if (active.thread_rank() == 0) first = atomicAdd(state, static_cast<int>(active.size()));
  out[active.shfl(first, 0) + active.thread_rank()] = in[gid];
}

KERNEL(groups_partitions) {
  const auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  const cg::coalesced_group alike = cg::labeled_partition(warp, in[tid] % 5);
  const cg::coalesced_group side = cg::binary_partition(warp, in[tid] % 7 < 3);
  const float sum = cg::reduce(alike, static_cast<float>(in[tid]), cg::plus<float>());
  out[tid] = static_cast<int>(sum) + cg::exclusive_scan(side, in[tid]);
}

KERNEL(groups_cluster_ring) {
  __shared__ int tile[64];
  const cg::cluster_group cluster = cg::this_cluster();
  int* next = cluster.map_shared_rank(tile, (cluster.block_rank() + 1) % cluster.num_blocks());
  int value = in[gid];
  ROLLED for (int step = 0; step < 3; ++step) {
    cluster.sync();
    next[63 - tid] = value;
    cluster.sync();
    value += tile[tid];
  }
  out[gid] = value;
}
