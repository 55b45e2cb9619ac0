// The launches of kernels.cu. A block has 256 threads.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace ptxrun::bench {

struct Workload {
  std::string_view kernel;
  uint32_t n;
  uint32_t blocks;
  uint32_t input_words;
  uint32_t output_words;
  bool takes_floats = false;
  bool is_square = false;  ///< Both the grid, with `blocks` on a side, and the block.
};

constexpr std::array<Workload, 10> kWorkloads = {{
    {"saxpy", 1 << 24, 1 << 16, 2 << 24, 1 << 24, true},
    {"matmul", 512, 32, 2 << 18, 1 << 18, true, true},
    {"hash", 1 << 18, 1 << 10, 1 << 18, 1 << 18},
    {"mandelbrot", 1024, 64, 1, 1 << 20, false, true},
    {"histogram", 1 << 24, 256, 1 << 24, 256},
    {"warp_scan", 1 << 23, 1 << 15, 1 << 23, 1 << 23},
    {"bitonic", 1 << 20, 1 << 12, 1 << 20, 1 << 20},
    {"gather", 1 << 20, 1 << 12, 1 << 20, 1 << 20},
    {"calls", 1 << 17, 1 << 9, 1 << 17, 1 << 17},
    {"nbody", 4096, 16, 8192, 4096, true},
}};

}  // namespace ptxrun::bench
