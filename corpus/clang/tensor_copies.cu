// Kernels fed by the tensor memory accelerator. The products are c[M, 16] = a[M, K] times the transpose of b[16, K].
#include "hopper.cuh"

constexpr int kStages = 3;

// One warpgroup loads, and two multiply 64 rows each.
KERNEL __attribute__((launch_bounds(384, 1))) void specialized_gemm(const GRID_CONSTANT TensorMap a,
                                                                    const GRID_CONSTANT TensorMap b, float* c,
                                                                    int steps) {
  struct Stage {
    u16 a[2][64][64];
    u16 b[16][64];
  };
  alignas(1024) extern SHARED u8 memory[];
  SHARED Barrier full[kStages], empty[kStages];
  Stage* stages = reinterpret_cast<Stage*>(memory);
  if (thread_index() < kStages) {
    full[thread_index()].init(1);
    empty[thread_index()].init(256);
    fence_before_async_reads();
  }
  __syncthreads();

  const int group = thread_index() / 128;
  if (group == 2) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 24;");
    for (int step = 0; thread_index() == 256 && step < steps; ++step) {
      const int stage = step % kStages;
      empty[stage].wait(step / kStages % 2 ^ 1);
      full[stage].arrive_expecting(sizeof(Stage));
      load_tile(stages[stage].a, a, step * 64, 0, full[stage]);
      load_tile(stages[stage].b, b, step * 64, 0, full[stage]);
    }
    return;
  }
  Sums sums;
  for (int step = 0; step < steps; ++step) {
    const int stage = step % kStages;
    full[stage].wait(step / kStages % 2);
    sums.add_product(stages[stage].a[group], stages[stage].b);
    empty[stage].arrive();
  }
  sums.store(c + group * 64 * 16);
}

// Each of a cluster's two blocks loads half of b for both, once both have done with the stage.
KERNEL void multicast_gemm(const GRID_CONSTANT TensorMap a, const GRID_CONSTANT TensorMap b, float* c, int steps) {
  struct Stage {
    u16 a[64][64];
    u16 b[16][64];
  };
  alignas(1024) SHARED Stage stages[kStages];
  SHARED Barrier full[kStages], empty[kStages];
  const int rank = __nvvm_read_ptx_sreg_cluster_ctarank();
  if (thread_index() < kStages) {
    full[thread_index()].init(1);
    empty[thread_index()].init(2 * 128);
    publish_barriers();
  }
  sync_cluster();

  Sums sums;
  for (int step = 0; step < steps; ++step) {
    const int stage = step % kStages;
    if (thread_index() < 128) {
      full[stage].wait(step / kStages % 2);
      sums.add_product(stages[stage].a, stages[stage].b);
      empty[stage].arrive_in_block(0);
      empty[stage].arrive_in_block(1);
    } else if (thread_index() == 128) {
      empty[stage].wait(step / kStages % 2 ^ 1);
      full[stage].arrive_expecting(sizeof(Stage));
      load_tile(stages[stage].a, a, step * 64, block_index() * 64, full[stage]);
      multicast_tile(stages[stage].b[rank * 8], b, step * 64, rank * 8, full[stage], 0b11);
    }
  }
  if (thread_index() < 128) sums.store(c + block_index() * 64 * 16);
  sync_cluster();
}

// Tiles hang over every edge of the image: loads there give zeros, and stores are dropped.
KERNEL void tiled_blur(const GRID_CONSTANT TensorMap in, const GRID_CONSTANT TensorMap out) {
  alignas(128) SHARED float window[10][24];
  alignas(128) SHARED float blurred[8][16];
  SHARED Barrier full;
  const int left = block_index() * 16, top = __nvvm_read_ptx_sreg_ctaid_y() * 8;
  if (thread_index() == 0) {
    full.init(1);
    fence_before_async_reads();
    full.arrive_expecting(sizeof(window));
    load_tile(window, in, left - 4, top - 1, full);
  }
  __syncthreads();
  full.wait(0);
  const int x = thread_index() % 16 + 4, y = thread_index() / 16 + 1;
  blurred[y - 1][x - 4] =
      0.4f * window[y][x] + 0.15f * (window[y - 1][x] + window[y + 1][x] + window[y][x - 1] + window[y][x + 1]);
  fence_before_async_reads();
  __syncthreads();
  if (thread_index() != 0) return;
  asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3];" ::"l"(&out), "r"(left),
               "r"(top), "r"(shared_address(blurred))
               : "memory");
  finish_stores();
}

// Each block counts its bytes, and adds all its counts to the totals in one copy.
KERNEL void bulk_histogram(const u8* bytes, u32* totals, int count) {
  alignas(16) SHARED u32 counts[256];
  counts[thread_index()] = 0;
  __syncthreads();
  for (int i = thread_index(); i < count; i += 256)
    __atomic_fetch_add(&counts[bytes[block_index() * count + i]], 1, __ATOMIC_RELAXED);
  fence_before_async_reads();
  __syncthreads();
  if (thread_index() != 0) return;
  asm volatile("cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [%0], [%1], 1024;" ::"l"(totals),
               "r"(shared_address(counts))
               : "memory");
  finish_stores();
}
