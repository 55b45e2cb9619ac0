// mbarriers and asynchronous copies.
#pragma once

#include "kernels.cuh"

DEVICE void fence_proxy() { ASM("fence.proxy.async;" ::); }

struct Barrier {
  unsigned long long word;

  DEVICE unsigned address() const { return shared_address(this); }
  DEVICE void init(int count) { ASM("mbarrier.init.shared.b64 [%0], %1;" ::"r"(address()), "r"(count)); }
  // For the whole block to call.
  DEVICE void set_up(int count) {
    if (tid == 0) {
      init(count);
      fence_proxy();
    }
    __syncthreads();
  }
  DEVICE void arrive() { ASM("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(address())); }
  DEVICE void arrive_expecting(int bytes) {
    ASM("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(address()), "r"(bytes));
  }
  DEVICE bool test(int parity) {
    int done;
    ASM("{ .reg .pred p; mbarrier.try_wait.parity.acquire.cluster.shared.b64 p, [%1], %2, 10000; selp.b32 %0, 1, 0, p; }"
        : "=r"(done) : "r"(address()), "r"(parity));
    return done;
  }
  // Where the bug could hang a GPU, the wait gives up.
  template <bool GivesUp = false>
  DEVICE void wait(int parity) {
    ROLLED for (int tries = 0; !test(parity) && !(GivesUp && tries == 100); ++tries) {}
  }
};

DEVICE void bulk_load(void* to, const void* from, int bytes, Barrier& full) {
  ASM("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
      ::"r"(shared_address(to)), "l"(__cvta_generic_to_global(from)), "r"(bytes), "r"(full.address()));
}
DEVICE void bulk_store(void* to, const void* from, int bytes) {
  ASM("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2; cp.async.bulk.commit_group;"
      ::"l"(__cvta_generic_to_global(to)), "r"(shared_address(from)), "r"(bytes));
}
DEVICE void wait_for_bulk_reads() { ASM("cp.async.bulk.wait_group.read 0;" ::); }
DEVICE void wait_for_bulk_stores() { ASM("cp.async.bulk.wait_group 0;" ::); }
