// The launches of kernels.cu, patterns.cu and learning.cu.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "bench/native.h"
#include "support/dim3.h"

namespace ptxrun::bench {

enum class Input : uint8_t {
  kWords,
  kFloats,  ///< In [0, 1).
  kHalves,  ///< Of the standard normal distribution.
};

struct Workload {
  std::string_view kernel;
  Baseline* native;
  int n;
  Dim3 grid;
  Dim3 block;
  uint32_t input_words;
  uint32_t output_words;
  Input input = Input::kWords;
  /// Where the kernel's arithmetic is approximate. It is relative, but for kHalves, whose sums cancel.
  float tolerance = 0;

  std::vector<Word> random_input() const;
  /// Throws unless the output is the native one.
  void check(const std::vector<Word>& output, const std::vector<Word>& expected) const;
};

constexpr Dim3 kRow = {256, 1, 1};
constexpr Dim3 kTile = {16, 16, 1};

constexpr std::array<Workload, 10> kWorkloads = {{
    {"saxpy", native::saxpy, 1 << 24, {1 << 16}, kRow, 2 << 24, 1 << 24, Input::kFloats},
    {"matmul", native::matmul, 512, {32, 32}, kTile, 2 << 18, 1 << 18, Input::kFloats},
    {"hash", native::hash, 1 << 18, {1 << 10}, kRow, 1 << 18, 1 << 18},
    {"mandelbrot", native::mandelbrot, 1024, {64, 64}, kTile, 1, 1 << 20},
    {"histogram", native::histogram, 1 << 24, {256}, kRow, 1 << 24, 256},
    {"warp_scan", native::warp_scan, 1 << 23, {1 << 15}, kRow, 1 << 23, 1 << 23},
    {"bitonic", native::bitonic, 1 << 20, {1 << 12}, kRow, 1 << 20, 1 << 20},
    {"gather", native::gather, 1 << 20, {1 << 12}, kRow, 1 << 20, 1 << 20},
    {"calls", native::calls, 1 << 17, {1 << 9}, kRow, 1 << 17, 1 << 17},
    {"nbody", native::nbody, 4096, {16}, kRow, 8192, 4096, Input::kFloats},
}};

constexpr std::array<Workload, 4> kPatternWorkloads = {{
    {"stencil", native::stencil, 2048, {64, 256}, {32, 8}, 1 << 22, 1 << 22, Input::kFloats},
    {"scatter", native::scatter, 1 << 23, {1 << 15}, kRow, 2 << 23, 1 << 16, Input::kFloats},
    {"local_arrays", native::local_arrays, 1 << 18, {1 << 10}, kRow, 16 << 18, 1 << 18},
    {"busy_thread", native::busy_thread, 1 << 15, {64}, kRow, 64 << 15, 64 << 8},
}};

constexpr std::array<Workload, 3> kLearningWorkloads = {{
    {"mma_gemm", native::eigen_gemm, 512, {8, 8}, {128}, 1 << 18, 1 << 18, Input::kHalves, 1e-3F},
    {"wgmma_gemm", native::eigen_gemm, 512, {8, 8}, {128}, 1 << 18, 1 << 18, Input::kHalves, 1e-3F},
    {"softmax", native::softmax, 2048, {256}, kRow, 1 << 22, 1 << 22, Input::kFloats, 1e-4F},
}};

constexpr Workload kTcgen05Workload = {"tcgen05_gemm", native::eigen_gemm, 512,  {8, 8}, {128}, 1 << 18,
                                       1 << 18,        Input::kHalves,     1e-3F};

}  // namespace ptxrun::bench
