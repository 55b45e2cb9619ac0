// Reaches kernels and each kind of variable, however the program is built.
#include "tests/dropin/programs/expect.cuh"
#ifdef __CUDACC_RDC__
#include "tests/dropin/programs/tally.cuh"
#else
#include "tests/dropin/programs/tally.cu"
#endif

static __global__ void tally_threads(int first) { tally(first + threadIdx.x); }

// An argument says that the null stream should be the thread's own.
static void expect_null_stream_is(cudaStream_t meant) {
  unsigned long long null_id = 0, meant_id = 1;
  EXPECT_OK(cudaStreamGetId(nullptr, &null_id));
  EXPECT_OK(cudaStreamGetId(meant, &meant_id));
  EXPECT(null_id == meant_id);
}

int main(int argc, char**) {
  tally_threads<<<1, 4>>>(4);
  EXPECT_OK(cudaGetLastError());
  EXPECT_OK(cudaDeviceSynchronize());
  EXPECT(total == 7 + 4 + 50 + 600 + 7000);

  const int two = 2;
  total = 1;
  EXPECT_OK(cudaMemcpyToSymbol(weights, &two, sizeof two, 3 * sizeof(int)));
  tally_threads<<<1, 1>>>(3);
  negate_total<<<1, 1>>>();
  int copied = 0;
  EXPECT_OK(cudaMemcpyFromSymbol(&copied, calls, sizeof copied));
  EXPECT(copied == 5 + 4 + 1);
  EXPECT_OK(cudaMemcpyFromSymbol(&copied, total, sizeof copied));
  EXPECT(copied == -7);

  const bool is_per_thread = argc > 1;
  expect_null_stream_is(is_per_thread ? cudaStreamPerThread : cudaStreamLegacy);
}
