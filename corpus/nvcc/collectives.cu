// CUB's algorithms for a block and for a warp.
#include <cub/block/block_histogram.cuh>
#include <cub/block/block_load.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>
#include <cub/warp/warp_merge_sort.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>

constexpr int kThreads = 128;
constexpr int kItems = 3;
constexpr int kTile = kThreads * kItems;

extern "C" __global__ void radix_sort_pairs(float* keys, unsigned short* values) {
  using Sort = cub::BlockRadixSort<float, kThreads, kItems, unsigned short>;
  __shared__ Sort::TempStorage storage;
  float own_keys[kItems];
  unsigned short own_values[kItems];
  cub::LoadDirectBlocked(threadIdx.x, keys + blockIdx.x * kTile, own_keys);
  cub::LoadDirectBlocked(threadIdx.x, values + blockIdx.x * kTile, own_values);
  Sort(storage).SortDescendingBlockedToStriped(own_keys, own_values);
  cub::StoreDirectStriped<kThreads>(threadIdx.x, keys + blockIdx.x * kTile, own_keys);
  cub::StoreDirectStriped<kThreads>(threadIdx.x, values + blockIdx.x * kTile, own_values);
}

extern "C" __global__ void half_warp_merge_sort(long long* keys) {
  using Sort = cub::WarpMergeSort<long long, kItems, 16>;
  __shared__ Sort::TempStorage storage[kThreads / 16];
  long long own[kItems];
  cub::LoadDirectBlocked(threadIdx.x, keys, own);
  Sort(storage[threadIdx.x / 16]).Sort(own, [](long long a, long long b) { return a < b; });
  cub::StoreDirectBlocked(threadIdx.x, keys, own);
}

// The running sum of squares, one tile after another.
extern "C" __global__ void running_energy(float* values, int count) {
  using Load = cub::BlockLoad<float, kThreads, kItems, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
  using Scan = cub::BlockScan<float, kThreads>;
  using Store = cub::BlockStore<float, kThreads, kItems, cub::BLOCK_STORE_TRANSPOSE>;
  __shared__ Load::TempStorage load;
  __shared__ Scan::TempStorage scan;
  __shared__ Store::TempStorage store;
  float carried = 0;
  auto carry = [&](float tile_sum) {
    const float before = carried;
    carried += tile_sum;
    return before;
  };
  for (int first = 0; first < count; first += kTile) {
    float own[kItems];
    Load(load).Load(values + first, own, count - first, 0.0f);
    for (float& value : own) value *= value;
    Scan(scan).InclusiveSum(own, own, carry);
    Store(store).Store(values + first, own, count - first);
    __syncthreads();
  }
}

struct Moments {
  float count, mean, spread;
};

// Welford's mean and variance of each row, then the row normalized.
extern "C" __global__ void welford_norm(float* rows, int width) {
  using Reduce = cub::BlockReduce<Moments, kThreads>;
  __shared__ Reduce::TempStorage storage;
  __shared__ Moments whole;
  const auto merge = [](Moments a, Moments b) {
    const float count = a.count + b.count, share = __fdividef(b.count, count), gap = b.mean - a.mean;
    return Moments{count, a.mean + gap * share, a.spread + b.spread + gap * gap * a.count * share};
  };
  float* row = rows + blockIdx.x * width;
  Moments own{};
  for (int i = threadIdx.x; i < width; i += kThreads) own = merge(own, {1, row[i], 0});
  own = Reduce(storage).Reduce(own, merge);
  if (threadIdx.x == 0) whole = own;
  __syncthreads();
  for (int i = threadIdx.x; i < width; i += kThreads)
    row[i] = (row[i] - whole.mean) * rsqrtf(whole.spread / width + 1e-5f);
}

extern "C" __global__ void warp_segments(const double* values, const unsigned* marks, double* sums, unsigned* peaks) {
  using Reduce = cub::WarpReduce<double>;
  using Scan = cub::WarpScan<unsigned>;
  __shared__ Reduce::TempStorage reduce[kThreads / 32];
  __shared__ Scan::TempStorage scan[kThreads / 32];
  const int thread = threadIdx.x, warp = thread / 32;
  const bool is_head = thread % 32 == 0 || marks[thread] % 5 == 0;
  const double sum = Reduce(reduce[warp]).HeadSegmentedSum(values[thread] * values[thread + kThreads], is_head);
  if (is_head) sums[thread] = sum;
  Scan(scan[warp]).ExclusiveScan(marks[thread], peaks[thread], 0U, cuda::maximum<>());
}

extern "C" __global__ void histogram_two_ways(const unsigned char* samples, unsigned* by_sorting,
                                              unsigned* by_atomics) {
  using Sorting = cub::BlockHistogram<unsigned char, kThreads, kItems, 256, cub::BLOCK_HISTO_SORT>;
  using Atomics = cub::BlockHistogram<unsigned char, kThreads, kItems, 256, cub::BLOCK_HISTO_ATOMIC>;
  __shared__ Sorting::TempStorage sorting;
  __shared__ Atomics::TempStorage atomics;
  __shared__ unsigned counts[2][256];
  unsigned char own[kItems];
  cub::LoadDirectStriped<kThreads>(threadIdx.x, samples + blockIdx.x * kTile, own);
  Atomics(atomics).Histogram(own, counts[1]);
  Sorting(sorting).Histogram(own, counts[0]);
  __syncthreads();
  for (int bin = threadIdx.x; bin < 256; bin += kThreads) {
    atomicAdd(&by_sorting[bin], counts[0][bin]);
    atomicAdd(&by_atomics[bin], counts[1][bin]);
  }
}
