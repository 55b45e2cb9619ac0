// The operators of half and bfloat16 leave their rounding open, so the driver fuses them and nvcc cannot.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

template <class Pair>
__device__ void rotate(Pair* x, Pair* y, const Pair* cosines, const Pair* sines, int turns) {
  const int own = threadIdx.x;
  Pair u = x[own], v = y[own];
  for (int turn = 0; turn < turns; ++turn) {
    const Pair next = u * cosines[own] - v * sines[own];
    v = u * sines[own] + v * cosines[own];
    u = next;
  }
  u.x = u.x * v.y - v.x;
  x[own] = u;
  y[own] = -(v * v) + u;
}

extern "C" __global__ void rotate_half2(half2* x, half2* y, const half2* cosines, const half2* sines, int turns) {
  rotate(x, y, cosines, sines, turns);
}
extern "C" __global__ void rotate_bfloat162(nv_bfloat162* x, nv_bfloat162* y, const nv_bfloat162* cosines,
                                            const nv_bfloat162* sines, int turns) {
  rotate(x, y, cosines, sines, turns);
}
