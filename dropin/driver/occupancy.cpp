// How many blocks the GPU would keep resident.
#include "interp/machine/occupancy.h"

#include "dropin/driver/launches.h"

using namespace ptxrun;
using namespace ptxrun::dropin;
using machine::kHopper;
using machine::kWarpSize;

namespace {

uint64_t blocks_of(const CUfunc_st& function, uint64_t threads, size_t dynamic_bytes) {
  const auto limit = [&](CUfunction_attribute attribute) {
    return static_cast<size_t>(attribute_of(function, attribute));
  };
  if (threads > limit(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK) ||
      dynamic_bytes > limit(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES))
    return 0;
  return machine::blocks_per_multiprocessor(align_up(threads, kWarpSize) / kWarpSize,
                                            function.code().static_shared_bytes + dynamic_bytes);
}

uint64_t blocks_of(const CUfunc_st& function, const CUlaunchConfig& config) {
  const uint64_t threads = Dim3{config.blockDimX, config.blockDimY, config.blockDimZ}.volume();
  require(threads > 0);
  return blocks_of(function, threads, config.sharedMemBytes);
}

}  // namespace

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, CUfunction function, int threads,
                                                              size_t dynamic_bytes, unsigned flags) {
  return in_context([&] {
    require(threads > 0 && flags <= CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE);
    give(blocks, blocks_of(function_of(function), static_cast<uint64_t>(threads), dynamic_bytes));
  });
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunction function, int threads,
                                                     size_t dynamic_bytes) {
  return cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, function, threads, dynamic_bytes, 0);
}

CUresult cuOccupancyMaxPotentialBlockSizeWithFlags(int* grid, int* block, CUfunction handle,
                                                   CUoccupancyB2DSize bytes_for, size_t dynamic_bytes, int limit,
                                                   unsigned flags) {
  return in_context([&] {
    require(grid != nullptr && block != nullptr && limit >= 0 && flags <= CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE);
    const CUfunc_st& function = function_of(handle);
    const int most = attribute_of(function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    constexpr int kWarp = kWarpSize;
    int most_resident = *grid = *block = 0;
    for (int threads = limit > 0 ? std::min(limit, most) : most; threads > 0; threads = (threads - 1) / kWarp * kWarp) {
      if (bytes_for != nullptr) run_program_code([&] { dynamic_bytes = bytes_for(threads); });
      const auto blocks = static_cast<int>(blocks_of(function, static_cast<uint64_t>(threads), dynamic_bytes));
      if (blocks * threads <= most_resident) continue;
      most_resident = blocks * threads;
      *grid = blocks * static_cast<int>(kHopper.multiprocessors);
      *block = threads;
    }
  });
}

CUresult cuOccupancyMaxPotentialBlockSize(int* grid, int* block, CUfunction function, CUoccupancyB2DSize bytes_for,
                                          size_t dynamic_bytes, int limit) {
  return cuOccupancyMaxPotentialBlockSizeWithFlags(grid, block, function, bytes_for, dynamic_bytes, limit, 0);
}

CUresult cuOccupancyAvailableDynamicSMemPerBlock(size_t* bytes, CUfunction handle, int blocks, int threads) {
  return in_context([&] {
    const CUfunc_st& function = function_of(handle);
    require(blocks > 0 && threads > 0);
    const auto count = static_cast<size_t>(blocks);
    require(blocks_of(function, static_cast<uint64_t>(threads), 0) >= count);
    const size_t share = (kHopper.max_shared_bytes + kHopper.reserved_shared_bytes) / count / kHopper.shared_granule *
                         kHopper.shared_granule;
    give(bytes, std::min(share - kHopper.reserved_shared_bytes - function.code().static_shared_bytes,
                         static_cast<size_t>(attribute_of(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES))));
  });
}

CUresult cuOccupancyMaxPotentialClusterSize(int* size, CUfunction handle, const CUlaunchConfig* config) {
  return in_context([&] {
    const CUfunc_st& function = function_of(handle);
    const std::optional<Dim3> fixed = cluster_of(function, {});
    give(size, blocks_of(function, required(config)) == 0 ? 0 : fixed ? fixed->volume() : largest_cluster(function));
  });
}

CUresult cuOccupancyMaxActiveClusters(int* clusters, CUfunction handle, const CUlaunchConfig* config) {
  return in_context([&] {
    const CUfunc_st& function = function_of(handle);
    const std::optional<Dim3> cluster = cluster_of(function, attributes_of(required(config)));
    require(cluster.has_value(), CUDA_ERROR_INVALID_CLUSTER_SIZE);
    give(clusters, blocks_of(function, *config) * kHopper.multiprocessors / cluster->volume());
  });
}
