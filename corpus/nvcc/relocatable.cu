// Compiled with -rdc=true, and served by the hand-written served.ptx.
extern "C" __device__ unsigned majority(unsigned a, unsigned b, unsigned c);
extern "C" __device__ unsigned calls_served;

extern "C" __global__ void relocatable(const unsigned* in, unsigned* out) {
  const unsigned t = threadIdx.x;
  out[t] = majority(in[t], in[t + 32], in[t + 64]);
  __syncthreads();
  if (t == 0) out[32] = calls_served;
}
