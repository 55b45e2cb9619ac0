// What these kernels would otherwise take from CUDA's headers.
#pragma once

#define KERNEL extern "C" __attribute__((global))
#define DEVICE __attribute__((device, always_inline)) inline
#define SHARED __attribute__((shared))
#define GRID_CONSTANT __attribute__((grid_constant))

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;

DEVICE int thread_index() { return __nvvm_read_ptx_sreg_tid_x(); }
DEVICE int block_index() { return __nvvm_read_ptx_sreg_ctaid_x(); }

DEVICE u32 shared_address(const void* pointer) {
  return static_cast<u32>(reinterpret_cast<u64>((const __attribute__((address_space(3))) void*)pointer));
}
