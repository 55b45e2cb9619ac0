// libdevice functions that use no approximate instruction, half precision, and 128-bit integers.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

extern "C" __global__ void mathematics(const float* in, double* wide, float* narrow, unsigned long long* whole) {
  const unsigned t = threadIdx.x;
  const float x = in[2 * t], y = in[2 * t + 1];
  wide[4 * t] = sin(x * 1e10);
  wide[4 * t + 1] = exp(static_cast<double>(y) * 20);
  wide[4 * t + 2] = sqrt(fabs(static_cast<double>(x))) / y;
  wide[4 * t + 3] = cospi(static_cast<double>(x));
  const __half2 pair = __hfma2(__floats2half2_rn(x, y), __floats2half2_rn(y, 3), __float2half2_rn(x));
  narrow[4 * t] = cosf(x * 1e6f);
  narrow[4 * t + 1] = logf(fabsf(y));
  narrow[4 * t + 2] = __high2float(pair) - __low2float(pair);
  narrow[4 * t + 3] = static_cast<float>(__nv_fp8_e4m3(x * 500)) + __bfloat162float(__hmul(__nv_bfloat16(x), __nv_bfloat16(y)));
  const unsigned __int128 big = static_cast<unsigned __int128>(__double_as_longlong(x)) * __double_as_longlong(y);
  whole[t] = static_cast<unsigned long long>(big >> (t + 40)) % (__float_as_uint(x) | 1);
}
