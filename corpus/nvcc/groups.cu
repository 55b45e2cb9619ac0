// Tiles wider than a warp meet in the reserved start of shared memory.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

namespace cg = cooperative_groups;

extern "C" __global__ void wide_tiles(const unsigned* in, unsigned* out) {
  const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
  const auto tile = cg::tiled_partition<64>(cg::this_thread_block());
  const unsigned greatest = cg::reduce(tile, in[thread], cg::greater<unsigned>());
  out[thread] = greatest - tile.shfl(in[thread], 37) + thread;
}
