// Hopper's barriers in shared memory, tensor copies and warpgroup products.
#pragma once

#include "device.cuh"

struct alignas(64) TensorMap {
  u64 opaque[16];
};

struct Barrier {
  u64 state;

  DEVICE void init(u32 count) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(shared_address(this)), "r"(count) : "memory");
  }
  DEVICE void arrive() {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(shared_address(this)) : "memory");
  }
  DEVICE void arrive_in_block(u32 rank) {
    u32 remote;
    asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(remote) : "r"(shared_address(this)), "r"(rank));
    asm volatile("mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%0];" ::"r"(remote) : "memory");
  }
  DEVICE void arrive_expecting(u32 bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(this)), "r"(bytes)
                 : "memory");
  }
  // Traps in the end, so that a mistake cannot hang the GPU.
  DEVICE void wait(u32 parity) {
    for (int tries = 0; tries < 1 << 18; ++tries) {
      u32 done;
      asm volatile(
          "{ .reg .pred p; mbarrier.try_wait.parity.acquire.cluster.shared::cta.b64 p, [%1], %2, 10000;"
          "selp.u32 %0, 1, 0, p; }"
          : "=r"(done)
          : "r"(shared_address(this)), "r"(parity)
          : "memory");
      if (done) return;
    }
    __builtin_trap();
  }
};

DEVICE void publish_barriers() { asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory"); }
DEVICE void fence_before_async_reads() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }
DEVICE void sync_cluster() { asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory"); }

DEVICE void load_tile(void* to, const TensorMap& map, int x, int y, Barrier& full) {
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4];" ::"r"(
          shared_address(to)),
      "l"(&map), "r"(x), "r"(y), "r"(shared_address(&full))
      : "memory");
}

DEVICE void multicast_tile(void* to, const TensorMap& map, int x, int y, Barrier& full, u16 blocks) {
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
      " [%0], [%1, {%2, %3}], [%4], %5;" ::"r"(shared_address(to)),
      "l"(&map), "r"(x), "r"(y), "r"(shared_address(&full)), "h"(blocks)
      : "memory");
}

DEVICE void finish_stores() { asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::: "memory"); }

// For a tile whose rows are 128 bytes and swizzled.
DEVICE u64 matrix_descriptor(const void* start) {
  return (shared_address(start) >> 4 & 0x3FFF) | u64{1} << 16 | u64{1024 >> 4} << 32 | u64{1} << 62;
}

// A warpgroup's 64 by 16 sums.
struct Sums {
  float of_thread[8] = {};

  DEVICE void add_product(const u16 (&a)[64][64], const u16 (&b)[16][64]) {
    float* d = of_thread;
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
    for (int k = 0; k < 64; k += 16) {
      asm volatile(
          "wgmma.mma_async.sync.aligned.m64n16k16.f32.f16.f16 {%0,%1,%2,%3,%4,%5,%6,%7}, %8, %9, 1, 1, 1, 0, 0;"
          : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]), "+f"(d[4]), "+f"(d[5]), "+f"(d[6]), "+f"(d[7])
          : "l"(matrix_descriptor(&a[0][k])), "l"(matrix_descriptor(&b[0][k])));
    }
    asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
                 : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]), "+f"(d[4]), "+f"(d[5]), "+f"(d[6]), "+f"(d[7])
                 :
                 : "memory");
  }

  DEVICE void store(float* rows_of_16) const {
    const int thread = thread_index() % 128;
    float* first = rows_of_16 + (thread / 32 * 16 + thread % 32 / 4) * 16 + thread % 4 * 2;
#pragma unroll
    for (int i = 0; i < 8; ++i) first[i / 2 % 2 * 8 * 16 + i / 4 * 8 + i % 2] = of_thread[i];
  }
};
