#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "prelude.h"

extern "C" __global__ void test(int* data, int n) {
  int tid = threadIdx.x;
  __half half = __float2half(tid / 3.0f);
  __half2 halves = __floats2half2_rn(1.5f, -n);
  __nv_bfloat16 brain = __float2bfloat16(tid * 1000.0f);
  float4 floats = make_float4(1, 0.1f, n, tid);
  int4 loaded = reinterpret_cast<const int4*>(data)[tid % 8];
  uchar2 bytes = make_uchar2(tid, 255);
  dim3 shape(n, 2);
  const char* text = n > 0 ? "positive" : "not";
  // print half; halves; brain; floats; loaded; bytes; shape; floats.w + loaded.y; *(int4 *)data => {x = 0, y = 1, z = 2, w = 3}; text[1]
  data[128 + tid] = floats.y + loaded.z + bytes.x + shape.y + *text;
  data[192 + tid] = __half2float(half + halves.x) + __bfloat162float(brain);
}
