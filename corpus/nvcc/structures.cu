// Structures by value, virtual calls, recursion and dynamic shared memory.
struct Job {
  char shift;
  const unsigned* in;
  short weights[3];
  unsigned* out;
};

struct Triple {
  double scaled;
  unsigned char low;
  unsigned high;
};

__device__ __noinline__ Triple split(Triple seed, unsigned x) {
  return {seed.scaled * x, static_cast<unsigned char>(x + seed.low), x >> seed.high};
}

__device__ __noinline__ unsigned ackermann(unsigned m, unsigned n) {
  return m == 0 ? n + 1 : ackermann(m - 1, n == 0 ? 1 : ackermann(m, n - 1));
}

struct Step {
  __device__ virtual unsigned apply(unsigned x) const { return x + 1; }
};
struct Reverse : Step {
  __device__ unsigned apply(unsigned x) const override { return __brev(x); }
};
__device__ __noinline__ unsigned apply(const Step& step, unsigned x) { return step.apply(x); }

extern "C" __global__ void structures(Job job) {
  extern __shared__ unsigned tile[];
  const unsigned t = threadIdx.y * blockDim.x + threadIdx.x;
  const unsigned size = blockDim.x * blockDim.y;
  const unsigned x = job.in[blockIdx.y * size + t];
  const Triple parts = split({0.001, 9, static_cast<unsigned>(job.shift)}, x);
  const Step step;
  const Reverse reverse;
  tile[t] = apply(x & 4 ? step : static_cast<const Step&>(reverse), parts.high) + parts.low * job.weights[x % 3] +
            static_cast<unsigned>(parts.scaled) + ackermann(x & 1, x >> 30);
  __syncthreads();
  job.out[blockIdx.y * size + t] = tile[size - 1 - t];
}
