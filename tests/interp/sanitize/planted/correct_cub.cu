// CUB's algorithms, mostly on partial tiles, whose spare items nothing has written.
#include <cooperative_groups.h>

#include <cub/agent/single_pass_scan_operators.cuh>
#include <cub/block/block_adjacent_difference.cuh>
#include <cub/block/block_discontinuity.cuh>
#include <cub/block/block_exchange.cuh>
#include <cub/block/block_histogram.cuh>
#include <cub/block/block_load.cuh>
#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_radix_rank.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_run_length_decode.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_shuffle.cuh>
#include <cub/block/block_store.cuh>
#include <cub/warp/warp_load.cuh>
#include <cub/warp/warp_merge_sort.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>
#include <cub/warp/warp_store.cuh>
#include <cuda/std/functional>

#include "kernels.cuh"

constexpr int kThreads = 64;
constexpr int kItems = 3;
constexpr int kTile = kThreads * kItems;

using Plus = cuda::std::plus<>;
using Less = cuda::std::less<>;

DEVICE void load_scrambled(const int* in, int (&items)[kItems]) {
  for (int i = 0; i < kItems; ++i) items[i] = in[tid * kItems + i] * 89 % 251;
}

template <cub::BlockLoadAlgorithm In, cub::BlockStoreAlgorithm Out>
DEVICE void copy_partial_tile(const int* in, int* out) {
  using Load = cub::BlockLoad<int, kThreads, kItems, In>;
  using Store = cub::BlockStore<int, kThreads, kItems, Out>;
  __shared__ union {
    typename Load::TempStorage load;
    typename Store::TempStorage store;
  } storage;
  int items[kItems];
  Load(storage.load).Load(in, items, in[150]);
  for (int& item : items) item = item * 3 + 1;
  __syncthreads();
  Store(storage.store).Store(out, items, in[150]);
}

KERNEL(cub_transposes) { copy_partial_tile<cub::BLOCK_LOAD_TRANSPOSE, cub::BLOCK_STORE_TRANSPOSE>(in, out); }
KERNEL(cub_warp_transposes) {
  copy_partial_tile<cub::BLOCK_LOAD_WARP_TRANSPOSE, cub::BLOCK_STORE_WARP_TRANSPOSE>(in, out);
}
KERNEL(cub_timesliced_transposes) {
  copy_partial_tile<cub::BLOCK_LOAD_WARP_TRANSPOSE_TIMESLICED, cub::BLOCK_STORE_WARP_TRANSPOSE_TIMESLICED>(in, out);
}

template <cub::BlockReduceAlgorithm Algorithm>
DEVICE void sum_partial_tile(const int* in, int* out) {
  using Reduce = cub::BlockReduce<float, kThreads, Algorithm>;
  __shared__ typename Reduce::TempStorage storage;
  float item[1];
  cub::LoadDirectBlocked(tid, in, item, in[45]);
  const float sum = Reduce(storage).Sum(item[0], in[45]);
  if (tid == 0) *out = static_cast<int>(sum);
}

KERNEL(cub_raking_reduce) { sum_partial_tile<cub::BLOCK_REDUCE_RAKING>(in, out); }
KERNEL(cub_commutative_reduce) { sum_partial_tile<cub::BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY>(in, out); }
KERNEL(cub_warp_reductions) { sum_partial_tile<cub::BLOCK_REDUCE_WARP_REDUCTIONS>(in, out); }

template <cub::BlockScanAlgorithm Algorithm>
DEVICE void scan_tiles(const int* in, int* out) {
  using Scan = cub::BlockScan<int, kThreads, Algorithm>;
  __shared__ typename Scan::TempStorage storage;
  int total = 0;
  auto running_prefix = [&](int sum) { return (total += sum) - sum; };
  ROLLED for (int first = 0; first < in[300]; first += kTile) {
    int items[kItems];
    cub::LoadDirectBlocked(tid, in + first, items, in[300] - first);
    Scan(storage).ExclusiveSum(items, items, running_prefix);
    cub::StoreDirectBlocked(tid, out + first, items, in[300] - first);
    __syncthreads();
  }
}

KERNEL(cub_raking_scan) { scan_tiles<cub::BLOCK_SCAN_RAKING>(in, out); }
KERNEL(cub_memoizing_scan) { scan_tiles<cub::BLOCK_SCAN_RAKING_MEMOIZE>(in, out); }
KERNEL(cub_warp_scans) { scan_tiles<cub::BLOCK_SCAN_WARP_SCANS>(in, out); }

KERNEL(cub_radix_sort) {
  using Sort = cub::BlockRadixSort<int, kThreads, kItems, int>;
  __shared__ Sort::TempStorage storage;
  int keys[kItems], values[kItems];
  cub::LoadDirectBlocked(tid, in, keys, in[150], -1);
  cub::LoadDirectBlocked(tid, in + 7, values, in[150]);
  Sort(storage).SortDescendingBlockedToStriped(keys, values);
  cub::StoreDirectStriped<kThreads>(tid, out, values, in[150]);
}

KERNEL(cub_rank_by_matching) {
  using Rank = cub::BlockRadixRankMatch<kThreads, 4, false>;
  __shared__ Rank::TempStorage storage;
  unsigned keys[kItems];
  int ranks[kItems];
  for (int i = 0; i < kItems; ++i) keys[i] = in[tid * kItems + i] * 89;
  Rank(storage).RankKeys(keys, ranks, cub::BFEDigitExtractor<unsigned>(2, 4));
  for (int i = 0; i < kItems; ++i) out[ranks[i]] = static_cast<int>(keys[i]);
}

KERNEL(cub_merge_sort) {
  using Sort = cub::BlockMergeSort<int, kThreads, kItems>;
  __shared__ Sort::TempStorage storage;
  int keys[kItems];
  load_scrambled(in, keys);
  Sort(storage).Sort(keys, Less(), in[150], 1000);
  cub::StoreDirectBlocked(tid, out, keys, in[150]);
}

KERNEL(cub_histogram) {
  using Histogram = cub::BlockHistogram<int, kThreads, kItems, 256, cub::BLOCK_HISTO_ATOMIC>;
  __shared__ Histogram::TempStorage storage;
  __shared__ int bins[256];
  int samples[kItems];
  load_scrambled(in, samples);
  Histogram(storage).Histogram(samples, bins);
  __syncthreads();
  ROLLED for (int bin = tid; bin < 256; bin += kThreads) atomicAdd(&out[bin], bins[bin]);
}

KERNEL(cub_neighbours) {
  using Flags = cub::BlockDiscontinuity<int, kThreads>;
  using Differences = cub::BlockAdjacentDifference<int, kThreads>;
  using Shuffle = cub::BlockShuffle<int, kThreads>;
  __shared__ union {
    Flags::TempStorage flags;
    Differences::TempStorage differences;
    Shuffle::TempStorage shuffle;
  } storage;
  int items[kItems], heads[kItems], tails[kItems];
  load_scrambled(in, items);
  Flags(storage.flags).FlagHeadsAndTails(heads, tails, items, cuda::std::not_equal_to<>());
  __syncthreads();
  Differences(storage.differences).SubtractLeftPartialTile(items, items, cuda::std::minus<>(), in[150]);
  __syncthreads();
  Shuffle(storage.shuffle).Up(items, items);
  for (int i = 0; i < kItems; ++i) out[tid * kItems + i] = items[i] + heads[i] - tails[i];
}

KERNEL(cub_guarded_scatter) {
  using Exchange = cub::BlockExchange<int, kThreads, kItems>;
  __shared__ Exchange::TempStorage storage;
  int items[kItems], ranks[kItems];
  cub::LoadDirectBlocked(tid, in, items);
  for (int i = 0; i < kItems; ++i) ranks[i] = items[i] % 2 == 0 ? items[i] / 2 : -1;
  Exchange(storage).ScatterToStripedGuarded(items, items, ranks);
  cub::StoreDirectStriped<kThreads>(tid, out, items, in[kTile / 2]);
}

KERNEL(cub_run_length_decode) {
  using Decode = cub::BlockRunLengthDecode<int, kThreads, 1, kItems>;
  __shared__ Decode::TempStorage storage;
  int values[1] = {in[tid]};
  unsigned lengths[1] = {1U + in[tid] % 3}, total = 0;
  Decode decode(storage, values, lengths, total);
  int items[kItems];
  decode.RunLengthDecode(items, 0);
  cub::StoreDirectBlocked(tid, out, items, static_cast<int>(total));
}

KERNEL(cub_warp_sort) {
  constexpr int kLanes = 8;
  using Load = cub::WarpLoad<int, kItems, cub::WARP_LOAD_TRANSPOSE, kLanes>;
  using Sort = cub::WarpMergeSort<int, kItems, kLanes>;
  using Store = cub::WarpStore<int, kItems, cub::WARP_STORE_TRANSPOSE, kLanes>;
  __shared__ struct {
    Load::TempStorage load;
    Sort::TempStorage sort;
    Store::TempStorage store;
  } storage[kThreads / kLanes];
  const int group = tid / kLanes, count = in[14 + group];
  int keys[kItems];
  Load(storage[group].load).Load(in + group * 24, keys, count, 0);
  for (int& key : keys) key = key * 89 % 251;
  Sort(storage[group].sort).Sort(keys, Less(), count, 1000);
  Store(storage[group].store).Store(out + group * 24, keys, count);
}

// A logical warp that is not a power of two goes through shared memory.
KERNEL(cub_odd_warps) {
  using Reduce = cub::WarpReduce<int, 21>;
  using Scan = cub::WarpScan<int, 21>;
  __shared__ Reduce::TempStorage for_sums[2];
  __shared__ Scan::TempStorage for_scans[2];
  if (tid % 32 >= 21) return;
  const int sum = Reduce(for_sums[tid / 32]).Sum(in[tid], in[17]);
  Scan(for_scans[tid / 32]).ExclusiveSum(in[tid], out[tid]);
  if (tid % 32 == 0) state[tid] = sum;
}

// As in DeviceScan, which clears the tiles' states in a kernel of its own.
template <class T>
DEVICE void scan_with_look_back(const int* in, int* out, int* unwritten) {
  using Scan = cub::BlockScan<T, kThreads, cub::BLOCK_SCAN_WARP_SCANS>;
  using Tiles = cub::ScanTileState<T>;
  using LookBack = cub::TilePrefixCallbackOp<T, Plus, Tiles>;
  __shared__ typename Scan::TempStorage for_scan;
  __shared__ typename LookBack::TempStorage for_look_back;
  Tiles tiles;
  tiles.Init(gridDim.x, unwritten, 4096 * sizeof(int));
  tiles.InitializeStatus(gridDim.x);
  cooperative_groups::this_grid().sync();

  T item = in[gid];
  if (bid == 0) {
    T total;
    Scan(for_scan).InclusiveScan(item, item, Plus(), total);
    if (tid == 0) tiles.SetInclusive(0, total);
  } else {
    LookBack look_back(tiles, for_look_back, Plus(), bid);
    Scan(for_scan).InclusiveScan(item, item, Plus(), look_back);
  }
  out[gid] = static_cast<int>(item);
}

KERNEL(cub_look_back) { scan_with_look_back<int>(in, out, unwritten); }
// Too wide to share a word with its status.
KERNEL(cub_wide_look_back) { scan_with_look_back<__int128>(in, out, unwritten); }
