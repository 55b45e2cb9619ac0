// Correct accesses at the ends of allocations. A GPU passes every check.
#include <cuda.h>
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda_fp16.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "tests/dropin/programs/expect.cuh"

#define EXPECT_DRIVER(...) EXPECT((__VA_ARGS__) == CUDA_SUCCESS)
#pragma nv_diag_suppress static_var_with_dynamic_init

template <class T>
static T* device_copy(const std::vector<T>& values) {
  T* copy = nullptr;
  EXPECT_OK(cudaMalloc(&copy, values.size() * sizeof(T)));
  EXPECT_OK(cudaMemcpy(copy, values.data(), values.size() * sizeof(T), cudaMemcpyDefault));
  return copy;
}

template <class T>
static std::vector<T> host_copy(const T* values, size_t count) {
  std::vector<T> copy(count);
  EXPECT_OK(cudaMemcpy(copy.data(), values, count * sizeof(T), cudaMemcpyDefault));
  return copy;
}

/// nvcc reads these with one load of four.
static __global__ void sum_three(int* sum) {
  extern __shared__ int parts[];
  parts[threadIdx.x] = 1 << threadIdx.x;
  __syncthreads();
  if (threadIdx.x == 0) *sum = parts[0] + parts[1] + parts[2];
}

template <class T>
static __global__ void update_last(T* values, int last, int* seen) {
  cuda::atomic_ref<T, cuda::thread_scope_device> value(values[last]);
  value.fetch_add(3);
  __syncthreads();
  if (threadIdx.x != 0) return;
  value.fetch_or(64);
  value.fetch_and(127);
  T expected = value.load();
  seen[0] = expected;
  seen[1] = value.compare_exchange_strong(expected, 9);
  seen[2] = value.exchange(5);
  value.fetch_max(7);
}

template <class T>
static void small_atomics(int count) {
  T* const values = device_copy(std::vector<T>(count, 1));
  int* const seen = device_copy(std::vector<int>(3));
  update_last<<<1, 8>>>(values, count - 1, seen);
  std::vector<T> expected(count, 1);
  expected.back() = 7;
  EXPECT(host_copy(values, count) == expected);
  EXPECT(host_copy(seen, 3) == std::vector{64 + 25, 1, 9});
}

static __global__ void copy_in_bulk(const int* from, int* to) {
  __shared__ alignas(16) int staged[64];
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  init(&barrier, 1);
  cuda::ptx::fence_proxy_async();
  cuda::device::memcpy_async_tx(staged, from, cuda::aligned_size_t<16>(sizeof staged), barrier);
  barrier.wait(cuda::device::barrier_arrive_tx(barrier, 1, sizeof staged));
  std::size_t i = 0;
  for (const int value : staged) to[i++] = value;
}

static __global__ void fetch(cudaTextureObject_t texture, int first, int* to) {
  to[threadIdx.x] = tex1Dfetch<int>(texture, first + threadIdx.x);
}

static void adjoining_mappings() {
  CUmemAllocationProp properties = {};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  size_t size = 0;
  CUdeviceptr base = 0;
  EXPECT_DRIVER(cuMemGetAllocationGranularity(&size, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
  EXPECT_DRIVER(cuMemAddressReserve(&base, 2 * size, 0, 0, 0));
  for (const size_t offset : {size_t{0}, size}) {
    CUmemGenericAllocationHandle handle = 0;
    EXPECT_DRIVER(cuMemCreate(&handle, size, &properties, 0));
    EXPECT_DRIVER(cuMemMap(base + offset, size, 0, handle, 0));
  }
  const CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  EXPECT_DRIVER(cuMemSetAccess(base, 2 * size, &access, 1));

  std::vector<int> values(64);
  std::iota(values.begin(), values.end(), 100);
  int* const across = reinterpret_cast<int*>(base + size) - 32;
  EXPECT_OK(cudaMemcpy(across, values.data(), 64 * sizeof(int), cudaMemcpyDefault));
  int* to = device_copy(std::vector<int>(64));
  copy_in_bulk<<<1, 1>>>(across, to);
  EXPECT(host_copy(to, 64) == values);

  cudaResourceDesc resource = {};
  resource.resType = cudaResourceTypeLinear;
  resource.res.linear = {reinterpret_cast<void*>(base), cudaCreateChannelDesc<int>(), 2 * size};
  const cudaTextureDesc sampling = {};
  cudaTextureObject_t texture = 0;
  EXPECT_OK(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
  to = device_copy(std::vector<int>(64));
  fetch<<<1, 64>>>(texture, static_cast<int>(size / sizeof(int)) - 32, to);
  EXPECT(host_copy(to, 64) == values);
}

int main() {
  int* const sum = device_copy(std::vector<int>(1));
  sum_three<<<1, 3, 3 * sizeof(int)>>>(sum);
  EXPECT(host_copy(sum, 1)[0] == 7);
  for (const int count : {1, 2, 3, 5}) {
    small_atomics<unsigned char>(count);
    small_atomics<signed char>(count);
    small_atomics<unsigned short>(count);
  }
  adjoining_mappings();
}
