// Three ways to turn the low four bits of each half of a word into a pair of halves, from -8 to 7.
#include <cuda_fp16.h>

__device__ __half2 plain(unsigned word) {
  return __halves2half2(__int2half_rn(int(word & 15) - 8), __int2half_rn(int(word >> 16 & 15) - 8));
}

// 0x6400 is the half 1024, whose last bit is worth 1. One lop3 masks both nibbles and sets them into it.
__device__ __half2 unpack(unsigned word, unsigned mask) {
  unsigned biased;
  asm("lop3.b32 %0, %1, %2, 0x64006400, 0xEA;" : "=r"(biased) : "r"(word), "r"(mask));
  return __hsub2(reinterpret_cast<__half2&>(biased), __float2half2_rn(1032));
}

__device__ __half2 fast(unsigned word) { return unpack(word, 0x000F000F); }
__device__ __half2 slipped(unsigned word) { return unpack(word, 0x001F000F); }
