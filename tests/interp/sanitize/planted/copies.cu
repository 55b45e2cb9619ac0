// Asynchronous copies and products whose memory is touched too soon, or with no proxy fence.
#include "hopper.cuh"

DEVICE void copy_word(int* to, const int* from) {
  ASM("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(shared_address(to)), "l"(__cvta_generic_to_global(from)));
}
DEVICE void commit() { ASM("cp.async.commit_group;" ::); }
template <int Pending>
DEVICE void wait_group() { ASM("cp.async.wait_group %0;" ::"n"(Pending)); }

PLANTED(copy_not_awaited) {
  __shared__ int tile[64];
  copy_word(&tile[tid], &in[tid]);
  commit();
  if (!Bug) wait_group<0>();
  __syncthreads();
  out[tid] = tile[63 - tid];
}

PLANTED(copy_not_committed) {
  __shared__ int tile[64];
  copy_word(&tile[tid], &in[tid]);
  if (!Bug) commit();
  wait_group<0>();
  out[tid] = tile[tid];
}

PLANTED(one_group_too_many) {
  __shared__ int stages[3][64];
  ROLLED for (int stage = 0; stage < 3; ++stage) {
    copy_word(&stages[stage][tid], &in[stage * 64 + tid]);
    commit();
  }
  wait_group<Bug ? 2 : 1>();
  out[tid] = stages[0][tid] + stages[1][tid];
  wait_group<0>();
}

// A thread waits only for its own copies.
PLANTED(barrier_before_wait) {
  __shared__ int tile[64];
  copy_word(&tile[tid], &in[tid]);
  commit();
  if (Bug) __syncthreads();
  wait_group<0>();
  if (!Bug) __syncthreads();
  out[tid] = tile[63 - tid];
}

PLANTED(prefetch_over_readers) {
  __shared__ int tile[64];
  ROLLED for (int step = 0; step < 2; ++step) {
    copy_word(&tile[tid], &in[step * 64 + tid]);
    commit();
    wait_group<0>();
    __syncthreads();
    out[step * 64 + tid] = tile[63 - tid];
    if (!Bug) __syncthreads();
  }
}

PLANTED(source_changed_in_flight) {
  __shared__ int tile[64];
  copy_word(&tile[tid], &state[tid]);
  commit();
  if (!Bug) wait_group<0>();
  state[tid] = tid + 1;
  wait_group<0>();
  out[tid] = tile[tid];
}

PLANTED(arrival_ignores_copies) {
  __shared__ Barrier full;
  __shared__ int tile[64];
  full.set_up(64);
  copy_word(&tile[tid], &in[tid]);
  if (Bug) full.arrive();
  else ASM("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(full.address()));
  full.wait(0);
  out[tid] = tile[63 - tid];
}

PLANTED(bulk_load_not_awaited) {
  __shared__ Barrier full;
  __shared__ alignas(16) int tile[64];
  full.set_up(1);
  if (tid == 0) {
    full.arrive_expecting(sizeof tile);
    bulk_load(tile, in, sizeof tile, full);
  }
  if (Bug) __syncthreads();
  else full.wait(0);
  out[tid] = tile[tid];
  full.wait(0);
}

PLANTED(wait_for_other_stage) {
  __shared__ Barrier full[2];
  __shared__ alignas(16) int stages[2][64];
  ROLLED for (int stage = 0; stage < 2; ++stage) {
    full[stage].set_up(1);
    if (tid != 0) continue;
    full[stage].arrive_expecting(256);
    bulk_load(stages[stage], &in[stage * 64], 256, full[stage]);
  }
  full[Bug ? 1 : 0].wait(0);
  out[tid] = stages[0][tid];
  full[0].wait(0);
  full[1].wait(0);
}

// The phase can end with the first copy.
PLANTED(too_few_bytes_expected) {
  __shared__ Barrier full;
  __shared__ alignas(16) int a[64], b[64];
  full.set_up(1);
  if (tid == 0) {
    full.arrive_expecting(Bug ? sizeof a : sizeof a + sizeof b);
    bulk_load(a, in, sizeof a, full);
    bulk_load(b, in + 64, sizeof b, full);
  }
  full.wait<Bug>(0);
  out[tid] = a[tid] * b[tid];
}

PLANTED(bulk_load_over_readers) {
  __shared__ Barrier full[2];
  __shared__ alignas(16) int tile[64];
  full[0].set_up(1);
  full[1].set_up(1);
  ROLLED for (int step = 0; step < 2; ++step) {
    if (tid == 0) {
      full[step].arrive_expecting(sizeof tile);
      bulk_load(tile, &in[step * 64], sizeof tile, full[step]);
    }
    full[step].wait(0);
    out[step * 64 + tid] = tile[tid];
    fence_proxy();
    if (!Bug) __syncthreads();
  }
}

PLANTED(bulk_store_without_proxy_fence) {
  __shared__ alignas(16) int tile[64];
  tile[tid] = in[tid];
  if (!Bug) fence_proxy();
  __syncthreads();
  if (tid == 0) bulk_store(out, tile, sizeof tile);
  wait_for_bulk_stores();
}

PLANTED(proxy_fence_before_writes) {
  __shared__ alignas(16) int tile[64];
  if (Bug) fence_proxy();
  tile[tid] = in[tid];
  if (!Bug) fence_proxy();
  __syncthreads();
  if (tid == 0) bulk_store(out, tile, sizeof tile);
  wait_for_bulk_stores();
}

PLANTED(bulk_store_without_barrier) {
  __shared__ alignas(16) int tile[64];
  tile[tid] = in[tid];
  fence_proxy();
  if (!Bug) __syncthreads();
  if (tid == 0) bulk_store(out, tile, sizeof tile);
  wait_for_bulk_stores();
}

PLANTED(bulk_source_reused) {
  __shared__ alignas(16) int tile[64];
  ROLLED for (int step = 0; step < 2; ++step) {
    tile[tid] = in[step * 64 + tid];
    fence_proxy();
    __syncthreads();
    if (tid == 0) bulk_store(&out[step * 64], tile, sizeof tile);
    if (!Bug) wait_for_bulk_reads();
    __syncthreads();
  }
  wait_for_bulk_stores();
}

// wait_group.read frees the source, and says nothing of the destination.
PLANTED(bulk_result_read_early) {
  __shared__ alignas(16) int tile[64];
  tile[tid] = in[tid] + 1;
  fence_proxy();
  __syncthreads();
  if (tid == 0) bulk_store(state, tile, sizeof tile);
  if (Bug) wait_for_bulk_reads();
  else wait_for_bulk_stores();
  __syncthreads();
  out[tid] = state[tid];
}

PLANTED(tensor_load_not_awaited) {
  __shared__ Barrier full;
  __shared__ alignas(128) int box[64];
  full.set_up(1);
  if (tid == 0) {
    full.arrive_expecting(sizeof box);
    ASM("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {16, 4}], [%2];"
        ::"r"(shared_address(box)), "l"(map), "r"(full.address()));
  }
  if (tid < 32 || !Bug) full.wait(0);
  state[tid] = box[tid];
}

DEVICE void store_box(const void* map, int row, const int* box) {
  ASM("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {0, %1}], [%2]; cp.async.bulk.commit_group;"
      ::"l"(map), "r"(row), "r"(shared_address(box)));
  wait_for_bulk_stores();
}

PLANTED(tensor_store_without_proxy_fence) {
  __shared__ alignas(128) int box[64];
  box[tid] = in[tid];
  if (!Bug) fence_proxy();
  __syncthreads();
  if (tid == 0) store_box(map, 0, box);
}

PLANTED(tensor_stores_overlap) {
  __shared__ alignas(128) int box[64];
  box[tid] = in[gid] + 1;
  fence_proxy();
  __syncthreads();
  if (tid == 0) store_box(map, bid * (Bug ? 3 : 4), box);
}

// A 64 by 16 and a 16 by 8 matrix of halves, as unswizzled core matrices of 128 bytes.
struct alignas(128) Operands {
  int a[512], b[64];

  DEVICE void fill(const int* in) {
    ROLLED for (int i = tid; i < 512; i += 128) a[i] = in[i];
    if (tid < 64) b[tid] = in[tid];
  }
};

struct Product {
  float sums[4] = {};

  static DEVICE unsigned long long descriptor(const int* matrix) {
    return (shared_address(matrix) >> 4 & 0x3FFF) | 8ULL << 16 | 16ULL << 32;
  }
  DEVICE void start(const Operands& operands) {
    ASM("wgmma.fence.sync.aligned;"
        "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, %4, %5, 1, 1, 1, 0, 0;"
        "wgmma.commit_group.sync.aligned;"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "l"(descriptor(operands.a)), "l"(descriptor(operands.b)));
  }
  DEVICE void finish() {
    ASM("wgmma.wait_group.sync.aligned 0;" : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3]) :);
  }
  DEVICE int total() const { return __float_as_int(sums[0] + sums[1] + sums[2] + sums[3]); }
};

PLANTED(wgmma_without_proxy_fence) {
  __shared__ Operands operands;
  Product product;
  operands.fill(in);
  if (!Bug) fence_proxy();
  __syncthreads();
  product.start(operands);
  product.finish();
  out[tid] = product.total();
}

PLANTED(wgmma_without_barrier) {
  __shared__ Operands operands;
  Product product;
  operands.fill(in);
  fence_proxy();
  if (!Bug) __syncthreads();
  product.start(operands);
  product.finish();
  out[tid] = product.total();
}

PLANTED(wgmma_operands_overwritten) {
  __shared__ Operands operands;
  Product product;
  operands.fill(in);
  fence_proxy();
  __syncthreads();
  product.start(operands);
  if (!Bug) product.finish();
  __syncthreads();
  operands.fill(in + 512);
  product.finish();
  __syncthreads();
  out[tid] = product.total() + operands.a[127 - tid];
}
