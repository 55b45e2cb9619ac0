// The kernels' algorithms as plain scalar C++, but for the product.
#pragma once

#include <cstdint>

namespace ptxrun::bench {

using Word = uint32_t;
using Baseline = void(const Word* in, Word* out, int n);

namespace native {
Baseline saxpy, matmul, hash, mandelbrot, histogram, warp_scan, bitonic, gather, calls, nbody, softmax, eigen_gemm;
}

}  // namespace ptxrun::bench
