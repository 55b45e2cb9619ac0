// Races between the blocks of a cluster of two, mostly in each other's shared memory.
#include "hopper.cuh"

DEVICE void cluster_arrive() { ASM("barrier.cluster.arrive;" ::); }
DEVICE void cluster_wait() { ASM("barrier.cluster.wait;" ::); }
DEVICE void cluster_sync() {
  cluster_arrive();
  cluster_wait();
}

template <class T>
DEVICE T* in_block(int rank, T* own) {
  return static_cast<T*>(__cluster_map_shared_rank(own, rank));
}

PLANTED(syncthreads_for_cluster) {
  __shared__ int tile[64];
  cluster_sync();
  tile[tid] = in[gid];
  if (Bug) __syncthreads();
  else cluster_sync();
  out[gid] = in_block(bid ^ 1, tile)[tid];
  cluster_sync();
}

PLANTED(read_between_arrive_and_wait) {
  __shared__ int tile[64];
  cluster_sync();
  tile[tid] = in[gid];
  cluster_arrive();
  if (!Bug) cluster_wait();
  out[gid] = in_block(bid ^ 1, tile)[tid];
  if (Bug) cluster_wait();
  cluster_sync();
}

PLANTED(write_between_arrive_and_wait) {
  __shared__ int tile[64];
  cluster_sync();
  if (Bug) cluster_arrive();
  in_block(bid ^ 1, tile)[tid] = in[gid];
  if (!Bug) cluster_arrive();
  cluster_wait();
  out[gid] = tile[tid];
  cluster_sync();
}

PLANTED(relaxed_cluster_arrival) {
  __shared__ int tile[64];
  tile[tid] = in[gid];
  if (Bug) ASM("barrier.cluster.arrive.relaxed;" ::);
  else cluster_arrive();
  cluster_wait();
  out[gid] = in_block(bid ^ 1, tile)[tid];
  cluster_sync();
}

PLANTED(owner_exits_early) {
  __shared__ int tile[64];
  tile[tid] = in[gid];
  cluster_sync();
  out[gid] = in_block(bid ^ 1, tile)[tid];
  if (!Bug) cluster_sync();
}

PLANTED(owner_overwrites_early) {
  __shared__ int tile[64];
  ROLLED for (int step = 0; step < 2; ++step) {
    tile[tid] = in[step * 128 + gid];
    cluster_sync();
    out[step * 128 + gid] = in_block(bid ^ 1, tile)[tid];
    if (Bug) __syncthreads();
    else cluster_sync();
  }
  cluster_sync();
}

PLANTED(remote_bins_cleared_late) {
  __shared__ int bins[64];
  cluster_sync();
  bins[tid] = 0;
  if (Bug) __syncthreads();
  else cluster_sync();
  atomicAdd(&in_block(in[gid] % 2, bins)[in[gid] / 2], 1);
  cluster_sync();
  out[gid] = bins[tid];
}

PLANTED(block_atomic_across_cluster) {
  __shared__ int total;
  if (tid == 0) total = 0;
  cluster_sync();
  if (Bug) ASM("red.relaxed.cta.add.u32 [%0], 1;" ::"l"(in_block(0, &total)));
  else ASM("red.relaxed.cluster.add.u32 [%0], 1;" ::"l"(in_block(0, &total)));
  cluster_sync();
  out[gid] = total;
}

// There are two clusters.
PLANTED(cluster_barrier_for_grid) {
  state[gid] = in[gid] + 1;
  cluster_sync();
  out[gid] = state[gid ^ (Bug ? 128 : 64)];
}

DEVICE unsigned address_in_block(int rank, const void* own) {
  unsigned address;
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(address) : "r"(shared_address(own)), "r"(rank));
  return address;
}

PLANTED(remote_arrival_of_block_scope) {
  __shared__ Barrier full;
  __shared__ int tile[64];
  full.set_up(64);
  cluster_sync();
  in_block(bid ^ 1, tile)[tid] = in[gid];
  const unsigned remote = address_in_block(bid ^ 1, &full);
  if (Bug) ASM("mbarrier.arrive.release.cta.shared::cluster.b64 _, [%0];" ::"r"(remote));
  else ASM("mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%0];" ::"r"(remote));
  full.wait(0);
  out[gid] = tile[tid];
  cluster_sync();
}

PLANTED(async_store_not_awaited) {
  __shared__ Barrier full;
  __shared__ int tile[64];
  full.set_up(1);
  if (tid == 0) full.arrive_expecting(sizeof tile);
  cluster_sync();
  ASM("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b32 [%0], %1, [%2];"
      ::"r"(address_in_block(bid ^ 1, &tile[tid])), "r"(in[gid]), "r"(address_in_block(bid ^ 1, &full)));
  if (!Bug) full.wait(0);
  out[gid] = tile[tid];
  full.wait(0);
  cluster_sync();
}

// The block that loads for both waits only for its own readers.
PLANTED(multicast_over_readers) {
  __shared__ Barrier full;
  __shared__ alignas(16) int tile[64];
  full.set_up(1);
  tile[tid] = in[gid];
  if (tid == 0) full.arrive_expecting(sizeof tile);
  fence_proxy();
  cluster_sync();
  const int first = tile[63 - tid];
  fence_proxy();
  if (Bug) __syncthreads();
  else cluster_sync();
  if (gid == 0) {
    ASM("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster [%0], [%1], 256, [%2], %3;"
        ::"r"(shared_address(tile)), "l"(__cvta_generic_to_global(in + 128)), "r"(full.address()), "h"(short{3}));
  }
  full.wait(0);
  out[gid] = first + tile[tid];
  cluster_sync();
}
