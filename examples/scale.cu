// A kernel and a device function, with no host code.
static __device__ __forceinline__ float clamp(float value, float limit) { return fminf(fmaxf(value, -limit), limit); }

__global__ void scale(float* x, float factor) { x[threadIdx.x] = clamp(factor * x[threadIdx.x], 10); }
