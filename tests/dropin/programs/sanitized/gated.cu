// gated SCENARIO...: programs with known bugs, for the tests of reports, suppressions, leaks and --keep-going.
#include <cuda.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cassert>
#include <csignal>
#include <cstdio>
#include <map>
#include <string>

template <class T>
__global__ void reverse(T* out) {
  __shared__ T staged[64];
  staged[threadIdx.x] = threadIdx.x;
  out[threadIdx.x] = staged[63 - threadIdx.x];
}

__global__ void narrow_twice(int* counts) {
  atomicAdd_block(counts, 1);
  atomicAdd_block(counts + 1, 1);
}

__global__ void fill(int* out, int value) { out[threadIdx.x] = value; }
__global__ void peek(int* out, const int* in, int index) { *out = in[index]; }
__global__ void bump_pages(int* out) { ++out[(blockIdx.x * blockDim.x + threadIdx.x) * 1024]; }
__global__ void insist(int value) { assert(value != 0); }
__global__ void insist_and_set(volatile int* flag, int value) {
  assert(value != 0);
  *flag = value;
}
__global__ void spin(volatile int* flag) {
  for (*flag = 1; *flag != 2;) {
  }
}

// In the usual order, block 0 has finished before block 1 starts.
__global__ void second_comes_first(int* state, int* out) {
  if (atomicOr(state, blockIdx.x == 0) == 0 && blockIdx.x != 0) *out = threadIdx.x;
}

__global__ void make_block(int** slots) { slots[threadIdx.x] = static_cast<int*>(malloc(24)); }
__global__ void free_block(int** slots) { free(slots[threadIdx.x]); }
__global__ void use_block(int** slots) { *slots[0] = 1; }

// It is freed after main, and after the handlers that CUDA's first call registers.
struct Buffer {
  int* data = nullptr;
  ~Buffer() { cudaFree(data); }
} buffer;

void show(cudaError_t error) { std::puts(cudaGetErrorName(error)); }

void show_first() {
  int value = -1;
  cudaMemcpy(&value, buffer.data, sizeof value, cudaMemcpyDeviceToHost);
  std::printf("%d\n", value);
}

int** slots() { return reinterpret_cast<int**>(buffer.data); }

void races() {
  for (int launch = 0; launch < 3; ++launch) reverse<<<1, 64>>>(buffer.data);
  reverse<<<1, 64>>>(reinterpret_cast<float*>(buffer.data));
}

void overrun() {
  fill<<<1, 1>>>(buffer.data, 7);
  peek<<<1, 1>>>(buffer.data, buffer.data, 64);
  show(cudaDeviceSynchronize());
  show_first();
}

void failed_assertion() {
  insist<<<1, 1>>>(0);
  fill<<<1, 1>>>(buffer.data, 7);
  show(cudaDeviceSynchronize());
  show(cudaDeviceSynchronize());
  show_first();
}

void late_race() {
  second_comes_first<<<8, 2>>>(buffer.data, buffer.data + 1);
  std::printf("%c\n", std::getchar());
}

void killed_in_a_launch() {
  int* flag = nullptr;
  cudaMallocHost(&flag, sizeof *flag);
  spin<<<1, 1>>>(flag);
  raise(SIGKILL);
}

// No memory is left for the shadows of a launch that updates each page of a large buffer.
void starved() {
  int* large = nullptr;
  cudaMalloc(&large, 1 << 28);
  bump_pages<<<1, 1>>>(buffer.data);
  const rlimit nothing_more = {0, RLIM_INFINITY};
  setrlimit(RLIMIT_AS, &nothing_more);
  bump_pages<<<256, 256>>>(large);
}

void allocate_each_kind(bool frees) {
  float *first[3], *second, *managed, *pinned, *pooled, *pitched;
  for (float*& each : first) cudaMalloc(&each, 100);
  cudaMalloc(&second, 101);
  cudaMallocManaged(&managed, 102);
  cudaMallocHost(&pinned, 103);
  cudaMallocAsync(&pooled, 104, nullptr);
  size_t pitch = 0;
  cudaMallocPitch(&pitched, &pitch, 512, 3);
  cudaArray_t array = nullptr;
  const cudaChannelFormatDesc channels = cudaCreateChannelDesc<float>();
  cudaMallocArray(&array, &channels, 32, 4);
  CUmemGenericAllocationHandle physical = 0;
  CUmemAllocationProp properties{CU_MEM_ALLOCATION_TYPE_PINNED, CU_MEM_HANDLE_TYPE_NONE, {CU_MEM_LOCATION_TYPE_DEVICE}};
  cuMemCreate(&physical, 2 << 20, &properties, 0);
  make_block<<<1, 4>>>(slots());
  free_block<<<1, frees ? 4 : 1>>>(slots());
  if (!frees) return;
  for (float* each : {first[0], first[1], first[2], second, managed, pitched}) cudaFree(each);
  cudaFreeHost(pinned);
  cudaFreeAsync(pooled, nullptr);
  cudaFreeArray(array);
  cuMemRelease(physical);
}

void use_after_free() {
  make_block<<<1, 1>>>(slots());
  free_block<<<1, 1>>>(slots());
  use_block<<<1, 1>>>(slots());
}

void wait_for_failed_writer() {
  cudaStream_t waiting = nullptr;
  cudaStreamCreateWithFlags(&waiting, cudaStreamNonBlocking);
  cuStreamWaitValue32(waiting, reinterpret_cast<CUdeviceptr>(buffer.data), 1, CU_STREAM_WAIT_VALUE_EQ);
  insist_and_set<<<1, 1>>>(buffer.data, 0);
  show(cudaDeviceSynchronize());
}

int main(int count, char** words) {
  const std::map<std::string, void (*)()> scenarios = {
      {"races", races},
      {"atomics", [] { narrow_twice<<<2, 1>>>(buffer.data); }},
      {"overrun", overrun},
      {"assertion", failed_assertion},
      {"failed-writer", wait_for_failed_writer},
      {"late-race", late_race},
      {"killed", killed_in_a_launch},
      {"starved", starved},
      {"too-large", [] { int* none = nullptr; show(cudaMalloc(&none, size_t{1} << 50)); }},
      {"crash", [] { raise(SIGSEGV); }},
      {"leaks", [] { allocate_each_kind(false); }},
      {"frees", [] { allocate_each_kind(true); }},
      {"use-after-free", use_after_free},
      {"reset", [] { cudaDeviceReset(); }},
      {"fork", [] { fork() == 0 ? std::exit(0) : void(); }},
  };
  cudaMalloc(&buffer.data, 64 * sizeof(int));
  cudaMemset(buffer.data, 0, 64 * sizeof(int));
  for (int i = 1; i < count; ++i) scenarios.at(words[i])();
  cudaDeviceSynchronize();
}
