// The runtime before and after main, across resets, threads and contexts, and under a library that comes and goes.
#include <cuda.h>
#include <dlfcn.h>

#include <thread>
#include <vector>

#include "tests/dropin/programs/expect.cuh"

namespace {

__device__ int counter = 100;
__managed__ int managed = 200;
constexpr size_t kBeyondAPage = 1 << 16;
__managed__ __align__(kBeyondAPage) int aligned = 300;

__global__ void add(int amount) {
  atomicAdd(&counter, amount);
  atomicAdd(&managed, amount);
}

__global__ void write_through(int* pointer) { *pointer = 1; }

int read_counter() {
  int value = 0;
  EXPECT_OK(cudaMemcpyFromSymbol(&value, counter, sizeof value));
  return value;
}

int count_one() {
  const int before = read_counter();
  add<<<1, 1>>>(1);
  EXPECT_OK(cudaGetLastError());
  EXPECT(read_counter() == before + 1);
  return 1;
}

struct CountsAtBothEnds {
  CountsAtBothEnds() { count_one(); }
  ~CountsAtBothEnds() { count_one(); }
} const counts_at_both_ends;

// As a destructor in a file that was initialized earlier, it runs after this file's code is unregistered.
[[gnu::constructor(101)]] void count_last() {
  std::atexit([] { count_one(); });
}

void launch_within_a_launch() {
  const int before = read_counter();
  add<<<2, 5>>>(count_one());
  EXPECT(read_counter() == before + 1 + 10);
}

void launch_from_threads() {
  const int before = read_counter();
  EXPECT(cudaSetDevice(-1) == cudaErrorInvalidDevice);
  std::vector<std::thread> threads;
  for (int index = 0; index < 8; ++index) {
    threads.emplace_back([] {
      for (int round = 0; round < 20; ++round) add<<<1, 2>>>(1);
      EXPECT_OK(cudaGetLastError());
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT(cudaGetLastError() == cudaErrorInvalidDevice);
  EXPECT(read_counter() == before + 8 * 20 * 2);
}

void recover_from_a_fault() {
  write_through<<<1, 1>>>(nullptr);
  EXPECT_ERROR(cudaErrorIllegalAddress, cudaDeviceSynchronize());
  void* memory = nullptr;
  EXPECT_ERROR(cudaErrorIllegalAddress, cudaMalloc(&memory, 1));
  EXPECT_OK(cudaDeviceReset());
  EXPECT(read_counter() == 100);
  managed = 1;
  count_one();
  EXPECT(managed == 2);
}

template <class Function>
Function* driver_function(const char* name) {
  void* found = nullptr;
  EXPECT_OK(cudaGetDriverEntryPointByVersion(name, &found, CUDA_VERSION, cudaEnableDefault));
  EXPECT(found != nullptr);
  return reinterpret_cast<Function*>(found);
}
#define DRIVER(name) driver_function<decltype(name)>(#name)

void work_in_a_context_of_the_driver() {
  const int in_primary = read_counter();
  EXPECT(in_primary != 100);
  CUcontext context = nullptr;
  EXPECT(DRIVER(cuCtxCreate)(&context, nullptr, 0, 0) == CUDA_SUCCESS);
  EXPECT(read_counter() == 100);
  add<<<1, 1>>>(30);
  EXPECT_OK(cudaDeviceReset());  // Which leaves the primary context alone.
  EXPECT(DRIVER(cuCtxDestroy)(context) == CUDA_SUCCESS);
  EXPECT(read_counter() == in_primary);
}

// Its main checks that its variables start afresh.
void run_plugin(const char* path) {
  void* plugin = dlopen(path, RTLD_NOW);
  EXPECT(plugin != nullptr);
  EXPECT(reinterpret_cast<int (*)(int, char**)>(dlsym(plugin, "main"))(1, nullptr) == 0);
  EXPECT(dlclose(plugin) == 0);
}

}  // namespace

int main(int argc, char** argv) {
  EXPECT(argc == 2);
  EXPECT(read_counter() == 101 && managed == 201);
  EXPECT(aligned == 300 && reinterpret_cast<size_t>(&aligned) % kBeyondAPage == 0);
  launch_within_a_launch();
  launch_from_threads();
  recover_from_a_fault();
  work_in_a_context_of_the_driver();
  for (int round = 0; round < 3; ++round) run_plugin(argv[1]);
}
