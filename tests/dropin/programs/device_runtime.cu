// The runtime's calls from a kernel. The host's answers are the reference for those that both can make.
#include <cassert>
#include <cub/device/device_reduce.cuh>
#include <numeric>
#include <vector>

#include "tests/dropin/programs/expect.cuh"

constexpr int kCount = 5000;
constexpr cudaLimit kLimits[] = {cudaLimitStackSize, cudaLimitPrintfFifoSize, cudaLimitMallocHeapSize};

struct Answers {
  char name[32], description[32];
  size_t limits[3];
  cudaFuncCache cache;
  cudaSharedMemConfig banks;
  cudaFuncAttributes attributes;
  int blocks[2];
};

__global__ void __launch_bounds__(256) reverse(int* values) {
  __shared__ int copy[256];
  copy[threadIdx.x] = values[threadIdx.x];
  __syncthreads();
  values[threadIdx.x] = copy[blockDim.x - 1 - threadIdx.x];
}

__device__ void copy_text(char* to, const char* from) {
  while ((*to++ = *from++) != '\0') continue;
}

__global__ void ask(Answers* answers) {
  copy_text(answers->name, cudaGetErrorName(cudaErrorInvalidValue));
  copy_text(answers->description, cudaGetErrorString(cudaErrorInvalidValue));
  cudaDeviceGetLimit(&answers->limits[0], cudaLimitStackSize);
  cudaDeviceGetLimit(&answers->limits[1], cudaLimitPrintfFifoSize);
  cudaDeviceGetLimit(&answers->limits[2], cudaLimitMallocHeapSize);
  cudaDeviceGetCacheConfig(&answers->cache);
  cudaDeviceGetSharedMemConfig(&answers->banks);
  cudaFuncGetAttributes(&answers->attributes, reverse);
  cudaOccupancyMaxActiveBlocksPerMultiprocessor(&answers->blocks[0], reverse, 128, 0);
  cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(&answers->blocks[1], reverse, 32, 20000, 0);
  assert(cudaGetLastError() == cudaSuccess);

  size_t limit = 0;
  int blocks = 0;
  assert(cudaDeviceGetLimit(&limit, cudaLimitDevRuntimeSyncDepth) == cudaErrorUnsupportedLimit);
  assert(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, reverse, 0, 0) == cudaErrorInvalidValue);
}

static void check_queries() {
  EXPECT_OK(cudaDeviceSetLimit(cudaLimitStackSize, 4096));
  EXPECT_OK(cudaDeviceSetCacheConfig(cudaFuncCachePreferShared));
  Answers* found = nullptr;
  EXPECT_OK(cudaMallocHost(&found, sizeof *found));
  ask<<<1, 1>>>(found);
  EXPECT_OK(cudaDeviceSynchronize());
  EXPECT(std::strcmp(found->name, "cudaErrorInvalidValue") == 0);
  EXPECT(std::strcmp(found->description, "invalid argument") == 0);
  Answers host = {};
  for (int i = 0; i < 3; ++i) {
    EXPECT_OK(cudaDeviceGetLimit(&host.limits[i], kLimits[i]));
    EXPECT(found->limits[i] == host.limits[i]);
  }
  EXPECT(found->cache == cudaFuncCachePreferShared && found->banks == cudaSharedMemBankSizeFourByte);
  EXPECT_OK(cudaFuncGetAttributes(&host.attributes, reverse));
  EXPECT(std::memcmp(&found->attributes, &host.attributes, offsetof(cudaFuncAttributes, cacheModeCA)) == 0);
  EXPECT(found->attributes.sharedSizeBytes == 1024 && found->attributes.maxThreadsPerBlock == 256);
  EXPECT_OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&host.blocks[0], reverse, 128, 0));
  EXPECT_OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&host.blocks[1], reverse, 32, 20000));
  EXPECT(found->blocks[0] == host.blocks[0] && found->blocks[1] == host.blocks[1]);
}

/// Fills a box in the heap, and copies part of it to an offset in a cube of 8 bytes a side.
__global__ void move_box(char* cube) {
  cudaMemcpy3DParms copy = {};
  copy.srcPtr = {malloc(16 * 4 * 3), 16, 16, 4};
  copy.dstPtr = {cube, 8, 8, 8};
  cudaMemsetAsync(copy.srcPtr.ptr, 1, 16 * 4 * 3);
  // The expected bytes are the manual's: NVIDIA's 13.0 device runtime writes zeros here, whatever the value.
  cudaMemset3DAsync(copy.srcPtr, 2, {3, 2, 2});
  copy.srcPos = {1, 0, 0};
  copy.dstPos = {1, 2, 3};
  copy.extent = {4, 3, 3};
  copy.kind = cudaMemcpyDeviceToDevice;
  cudaMemcpy3DAsync(&copy);
  assert(cudaGetLastError() == cudaSuccess);

  assert(cudaMemset3DAsync(copy.srcPtr, 0, {8, 5, 2}) == cudaErrorInvalidValue);
  assert(cudaMemcpyAsync(cube, cube + 8, 1, cudaMemcpyDeviceToHost) == cudaErrorInvalidMemcpyDirection);
  copy.extent.width = 20;
  assert(cudaMemcpy3DAsync(&copy) == cudaErrorInvalidPitchValue);
}

static void check_boxes() {
  char *device = nullptr, cube[8][8][8];
  EXPECT_OK(cudaMalloc(&device, sizeof cube));
  EXPECT_OK(cudaMemset(device, 0, sizeof cube));
  move_box<<<1, 1>>>(device);
  EXPECT_OK(cudaMemcpy(cube, device, sizeof cube, cudaMemcpyDeviceToHost));
  for (unsigned i = 0; i < sizeof cube; ++i) {
    const unsigned x = i % 8 - 1, y = i / 8 % 8 - 2, z = i / 64 - 3;
    EXPECT(cube[i / 64][i / 8 % 8][i % 8] == (x < 4 && y < 3 && z < 3) + (x < 2 && y < 2 && z < 2));
  }
}

__global__ void sum(const int* values, int* total) {
  size_t bytes = 0;
  assert(cub::DeviceReduce::Sum(nullptr, bytes, values, total, kCount) == cudaSuccess);
  assert(cub::DeviceReduce::Sum(malloc(bytes), bytes, values, total, kCount) == cudaSuccess);
}

static void check_cub() {
  int* values = nullptr;
  EXPECT_OK(cudaMallocHost(&values, (kCount + 1) * sizeof *values));
  std::iota(values, values + kCount + 1, 0);
  sum<<<1, 1>>>(values, values + kCount);
  EXPECT_OK(cudaDeviceSynchronize());
  EXPECT(values[kCount] == kCount * (kCount - 1) / 2);
}

int main() {
  check_queries();
  check_boxes();
  check_cub();
}
