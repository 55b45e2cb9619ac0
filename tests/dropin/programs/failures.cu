// failures MODE [N]: runs a kernel that cannot succeed, or one close to that, and prints the last error's name.
#include <cuda.h>
#include <cuda/atomic>
#include <cuda/barrier>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <string>

#pragma nv_diag_suppress static_var_with_dynamic_init

static __global__ void take_lock(int* lock) {
  if (threadIdx.x == 0) printf("locking\n");
  while (atomicCAS(lock, 1, 2) != 1) {
  }
}

/// Its wait reads the clock to choose how long to sleep.
static __global__ void miss_arrival() {
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  if (threadIdx.x == 0) init(&barrier, blockDim.x + 1);
  __syncthreads();
  barrier.arrive_and_wait();
}

static __global__ void count(unsigned long long* counter, volatile int* started) {
  printf("counting\n");
  *started = 1;
  while (atomicAdd(counter, 2) != 1) {
  }
}

static __device__ __noinline__ int descend(int depth) {
  volatile int kept[32];
  for (int i = 0; i < 32; ++i) kept[i] = depth;
  return depth == 0 ? 0 : descend(depth - 1) + kept[depth % 32];
}
static __global__ void recurse(int* result, int depth) { *result = descend(depth); }

static __global__ void add_to_byte(unsigned char* bytes, int index) {
  cuda::atomic_ref<unsigned char>(bytes[index]).fetch_add(1);
}
static __global__ void load_byte(unsigned char* bytes, int index) {
  bytes[0] = cuda::atomic_ref<unsigned char>(bytes[index]).load();
}

static __device__ __noinline__ void own_function() {}
__device__ void (*own_pointer)() = own_function;

static void call_from_other_module() {
  constexpr const char* kText = R"(.version 8.0 .target sm_90 .address_size 64
    .func other() { ret; }
    .visible .global .u64 table = other;
    .visible .entry k(.param .u64 target) {
      .reg .b64 f; type: .callprototype _ ();
      ld.param.u64 f, [target]; call f, type;
    })";
  void* address = nullptr;
  cudaMemcpyFromSymbol(&address, own_pointer, sizeof address);
  CUmodule module = nullptr;
  CUfunction kernel = nullptr;
  cuModuleLoadData(&module, kText);
  cuModuleGetFunction(&kernel, module, "k");
  void* arguments[] = {&address};
  cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr);
}

int main(int argc, char** argv) {
  const std::string mode = argv[1];
  const int number = argc > 2 ? std::stoi(argv[2]) : 0;
  int *words = nullptr, *started = nullptr;
  unsigned char* bytes = nullptr;
  cudaMalloc(&words, 8);
  cudaMemset(words, 0, 8);
  cudaMalloc(&bytes, 6);
  cudaMallocHost(&started, sizeof *started);
  *started = 0;
  if (mode == "lock") take_lock<<<1, 64>>>(words);
  while (mode == "lock" && number != 0 && cudaStreamQuery(nullptr) == cudaErrorNotReady) usleep(1000);
  if (mode == "barrier") miss_arrival<<<number, 64>>>();
  if (mode == "count") {
    std::signal(SIGINT, number == 0 ? SIG_DFL : +[](int) {});
    count<<<1, 1>>>(reinterpret_cast<unsigned long long*>(words), started);
    // The launch has returned, so the kernel has been running for a while.
    if (*started == 1) std::fclose(std::fopen("started", "w"));
  }
  if (mode == "recursion") {
    if (number != 0) cudaDeviceSetLimit(cudaLimitStackSize, number);
    recurse<<<1, 1>>>(words, 100);
  }
  if (mode == "add") add_to_byte<<<1, 1>>>(bytes, number);
  if (mode == "load") load_byte<<<1, 1>>>(bytes, number);
  if (mode == "pointer") call_from_other_module();
  std::puts(cudaGetErrorName(cudaDeviceSynchronize()));
}
