// Every kernel here takes the same arguments, which manifest.toml describes.
#pragma once

#define DEVICE __device__ __forceinline__
#define PARAMETERS const int *in, int *out, int *state, int *unwritten, const void *map

// A correct kernel.
#define KERNEL(name) extern "C" __global__ void name(PARAMETERS)

// Two kernels from one body: NAME_bug, and its twin NAME_fixed.
#define PLANTED(name)                                                  \
  template <bool Bug>                                                  \
  DEVICE void name(PARAMETERS);                                        \
  KERNEL(name##_bug) { name<true>(in, out, state, unwritten, map); }    \
  KERNEL(name##_fixed) { name<false>(in, out, state, unwritten, map); } \
  template <bool Bug>                                                  \
  DEVICE void name(PARAMETERS)

#define ASM(...) asm volatile(__VA_ARGS__ : "memory")
#define ROLLED _Pragma("unroll 1")

#define tid static_cast<int>(threadIdx.x)
#define bid static_cast<int>(blockIdx.x)
#define gid static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x)

constexpr unsigned kAllLanes = 0xFFFFFFFF;

DEVICE unsigned shared_address(const void* at) { return static_cast<unsigned>(__cvta_generic_to_shared(at)); }
