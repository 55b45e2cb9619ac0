// Host threads that share a context, and kernels that wait for the host or for each other.
#include <thread>
#include <vector>

#include "tests/dropin/programs/expect.cuh"

static __global__ void add(unsigned* total, unsigned amount) { atomicAdd(total, amount); }

static __global__ void volley(volatile int* ball, int first, int last) {
  for (int stroke = first; stroke <= last; stroke += 2) {
    while (*ball != stroke) {
    }
    *ball = stroke + 1;
    __threadfence_system();
  }
}

static cudaStream_t new_stream() {
  cudaStream_t stream = nullptr;
  EXPECT_OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

static void threads_share_a_context() {
  constexpr unsigned kThreads = 8, kRounds = 50, kLanes = 32;
  unsigned* total = nullptr;
  EXPECT_OK(cudaMalloc(&total, sizeof *total));
  EXPECT_OK(cudaMemset(total, 0, sizeof *total));
  EXPECT_OK(cudaDeviceSynchronize());
  const auto work = [total](unsigned amount) {
    const cudaStream_t stream = new_stream();
    for (unsigned round = 0; round < kRounds; ++round) {
      unsigned* own = nullptr;
      unsigned sum = round;
      EXPECT_OK(cudaMallocAsync(&own, sizeof *own, stream));
      EXPECT_OK(cudaMemcpyAsync(own, &sum, sizeof sum, cudaMemcpyHostToDevice, stream));
      add<<<1, kLanes, 0, stream>>>(own, amount);
      add<<<1, kLanes, 0, stream>>>(total, amount);
      EXPECT_OK(cudaMemcpyAsync(&sum, own, sizeof sum, cudaMemcpyDeviceToHost, stream));
      EXPECT_OK(cudaFreeAsync(own, stream));
      EXPECT_OK(cudaStreamSynchronize(stream));
      EXPECT(sum == round + kLanes * amount);
    }
    EXPECT_OK(cudaStreamDestroy(stream));
  };
  std::vector<std::thread> threads;
  for (unsigned amount = 1; amount <= kThreads; ++amount) threads.emplace_back(work, amount);
  for (std::thread& thread : threads) thread.join();
  unsigned sum = 0;
  EXPECT_OK(cudaMemcpy(&sum, total, sizeof sum, cudaMemcpyDeviceToHost));
  EXPECT(sum == kRounds * kLanes * kThreads * (kThreads + 1) / 2);
}

static void a_kernel_plays_the_host(int* ball) {
  const cudaStream_t stream = new_stream();
  volatile int& seen = *ball = 0;
  volley<<<1, 1, 0, stream>>>(ball, 1, 5);
  EXPECT(cudaStreamQuery(stream) == cudaErrorNotReady);
  for (int stroke = 0; stroke <= 4; stroke += 2) {
    while (seen != stroke) std::this_thread::yield();
    seen = stroke + 1;
  }
  EXPECT_OK(cudaStreamSynchronize(stream));
  EXPECT(seen == 6);
}

static void two_kernels_play_each_other(int* ball) {
  const cudaStream_t left = new_stream(), right = new_stream();
  *ball = 0;
  volley<<<1, 1, 0, left>>>(ball, 1, 7);
  volley<<<1, 1, 0, right>>>(ball, 0, 6);
  EXPECT_OK(cudaDeviceSynchronize());
  EXPECT(*ball == 8);
}

int main() {
  threads_share_a_context();
  int* ball = nullptr;
  EXPECT_OK(cudaMallocHost(&ball, sizeof *ball));
  a_kernel_plays_the_host(ball);
  two_kernels_play_each_other(ball);
}
