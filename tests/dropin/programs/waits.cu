// Kernels that wait for time or for the host, and end by themselves. A GPU passes every check.
#include <cuda/barrier>
#include <cuda/std/chrono>

#include <chrono>
#include <thread>

#include "tests/dropin/programs/expect.cuh"

using namespace std::chrono_literals;
using Barrier = cuda::barrier<cuda::thread_scope_block>;
#pragma nv_diag_suppress static_var_with_dynamic_init

static __device__ uint64_t now() {
  uint64_t time;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}

static __global__ void stamp(uint64_t* time) { *time = now(); }

static __global__ void nap(uint64_t* took, int times, unsigned each) {
  const uint64_t start = now();
  for (int i = 0; i < times; ++i) __nanosleep(each);
  if (threadIdx.x == 0) took[blockIdx.x] = now() - start;
}

static __global__ void watch_clock(uint64_t duration) {
  for (const uint64_t start = now(); now() - start < duration;) {
  }
}

static __global__ void nap_in_one_lane(unsigned* active) {
  if (threadIdx.x == 3) __nanosleep(1000);
  active[threadIdx.x] = __ballot_sync(~0U, true);
}

/// The second warp arrives only if `delay` is not negative, after so many milliseconds.
static __global__ void wait_with_deadline(unsigned* completed, int delay, int deadline) {
  __shared__ Barrier barrier;
  if (threadIdx.x == 0) init(&barrier, 2);
  __syncthreads();
  if (threadIdx.x == 0) *completed = barrier.try_wait_for(barrier.arrive(), cuda::std::chrono::milliseconds(deadline));
  if (threadIdx.x != 32 || delay < 0) return;
  for (const uint64_t start = now(); now() - start < delay * 1'000'000ULL;) __nanosleep(100'000);
  (void)barrier.arrive();
}

/// Its turns are too long for it to count as waiting. It gives up in the end, so that a GPU cannot hang.
static __global__ void serve(volatile unsigned* stop, unsigned* saw_stop) {
  unsigned state = threadIdx.x;
  for (int turn = 0; turn < 1'000'000 && *stop == 0; ++turn) {
#pragma unroll 1
    for (int i = 0; i < 500; ++i) state = state * 5 + (state >> 9);
  }
  saw_stop[state == 1 ? 1 : 0] = *stop;
}

static __global__ void await(volatile unsigned* flag) {
  while (*flag == 0) {
  }
}

static void timers(uint64_t* times) {
  stamp<<<1, 1>>>(times);
  EXPECT_OK(cudaDeviceSynchronize());
  std::this_thread::sleep_for(30ms);
  stamp<<<1, 1>>>(times + 1);
  EXPECT_OK(cudaDeviceSynchronize());
  EXPECT(times[1] > times[0] + 29'000'000);

  nap<<<300, 64>>>(times, 5, 1'000'000);
  EXPECT_OK(cudaDeviceSynchronize());
  for (int block = 0; block < 300; ++block) EXPECT(times[block] > 3'000'000);

  const auto start = std::chrono::steady_clock::now();
  watch_clock<<<2, 32>>>(50'000'000);
  EXPECT_OK(cudaDeviceSynchronize());
  EXPECT(std::chrono::steady_clock::now() - start > 25ms);
}

static void deadlines(unsigned* words) {
  wait_with_deadline<<<1, 64>>>(words, -1, 20);
  wait_with_deadline<<<1, 64>>>(words + 1, 5, 2000);
  wait_with_deadline<<<1, 64>>>(words + 2, 60, 5);
  EXPECT_OK(cudaDeviceSynchronize());
  EXPECT(words[0] == 0 && words[1] == 1 && words[2] == 0);
  nap_in_one_lane<<<1, 32>>>(words);
  EXPECT_OK(cudaDeviceSynchronize());
  EXPECT(words[0] == ~0U && words[3] == ~0U);
}

static void the_host(volatile unsigned* words) {
  unsigned* const flag = const_cast<unsigned*>(words);
  words[0] = words[1] = words[2] = 0;
  serve<<<4, 64>>>(flag, flag + 1);
  words[0] = 1;
  EXPECT_OK(cudaDeviceSynchronize());
  EXPECT(words[1] + words[2] != 0);

  // Long enough for the spin to be found, while a thread that can end it is still at work.
  words[0] = 0;
  await<<<1, 32>>>(flag);
  std::thread late([&] {
    std::this_thread::sleep_for(2500ms);
    words[0] = 1;
  });
  EXPECT_OK(cudaDeviceSynchronize());
  late.join();
}

int main() {
  void* pinned = nullptr;
  EXPECT_OK(cudaMallocHost(&pinned, 4096));
  timers(static_cast<uint64_t*>(pinned));
  deadlines(static_cast<unsigned*>(pinned));
  the_host(static_cast<unsigned*>(pinned));
}
