// The kernels' algorithms as plain scalar C++, except for Eigen's matrix multiplication.
#pragma once

#include <cstdint>

namespace ptxrun::bench {

using Word = uint32_t;
using Baseline = void(const Word* in, Word* out, int n);

namespace native {
Baseline saxpy, matmul, hash, mandelbrot, histogram, warp_scan, bitonic, gather, calls, nbody, softmax, eigen_gemm;
Baseline stencil, scatter, local_arrays, busy_thread;
}  // namespace native

}  // namespace ptxrun::bench
