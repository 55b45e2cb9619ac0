// When copies read their sources, and which memory they may touch.
#include <cuda.h>

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

#include "tests/dropin/programs/expect.cuh"

static __global__ void allocate(void** block) { *block = malloc(64); }
static __global__ void fetch(cudaTextureObject_t texture, int* out) { *out = tex1Dfetch<int>(texture, 0); }

static int value_at(const void* address) {
  int value = 0;
  EXPECT_OK(cudaMemcpy(&value, address, sizeof value, cudaMemcpyDefault));
  return value;
}

/// The stream waits until the flag is set.
static void hold(cudaStream_t stream, std::atomic<bool>& is_open) {
  is_open = false;
  const cudaHostFn_t wait = [](void* flag) {
    while (!*static_cast<std::atomic<bool>*>(flag)) std::this_thread::yield();
  };
  EXPECT_OK(cudaLaunchHostFunc(stream, wait, &is_open));
}

static void check_batches(cudaStream_t stream, int* device) {
  int *pinned = nullptr, pageable[2] = {1, 2};
  EXPECT_OK(cudaMallocHost(&pinned, sizeof *pinned));
  *pinned = 0;
  void* to[] = {device, device + 1, pinned};
  const void* from[] = {pageable, pageable, pageable + 1};
  size_t sizes[] = {sizeof(int), sizeof(int), sizeof(int)}, firsts[] = {0, 2};
  cudaMemcpyAttributes groups[2] = {};
  const auto copy = [&] { return cudaMemcpyBatchAsync(to, from, sizes, 3, groups, firsts, 2, stream); };

  EXPECT_OK(cudaMemset(device, 0, 2 * sizeof *device));
  groups[0].srcAccessOrder = cudaMemcpySrcAccessOrderDuringApiCall;
  EXPECT_ERROR(cudaErrorInvalidValue, copy());
  groups[1].srcAccessOrder = cudaMemcpySrcAccessOrderStream;
  for (const size_t first : {0, 3}) {
    firsts[1] = first;
    EXPECT_ERROR(cudaErrorInvalidValue, copy());
  }
  firsts[1] = 2;
  EXPECT(value_at(device) == 0);

  std::atomic<bool> is_open;
  hold(stream, is_open);
  EXPECT_OK(copy());
  pageable[0] = 3;
  pageable[1] = 4;
  is_open = true;
  EXPECT(value_at(device) == 1 && value_at(device + 1) == 1 && *pinned == 4);

  cudaMemcpy3DBatchOp box = {};
  box.src.type = box.dst.type = cudaMemcpyOperandTypePointer;
  box.src.op.ptr.ptr = pageable;
  box.dst.op.ptr.ptr = device;
  box.extent = {sizeof(int), 1, 1};
  EXPECT_ERROR(cudaErrorInvalidValue, cudaMemcpy3DBatchAsync(1, &box, 0, stream));
  box.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
  EXPECT_OK(cudaLaunchHostFunc(stream, [](void* source) { *static_cast<int*>(source) = 5; }, pageable));
  EXPECT_OK(cudaMemcpy3DBatchAsync(1, &box, 0, stream));
  EXPECT(value_at(device) == 5);

  cudaGraph_t graph = nullptr;
  EXPECT_OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  EXPECT_ERROR(cudaErrorStreamCaptureUnsupported, copy());
  EXPECT_OK(cudaStreamEndCapture(stream, &graph));
  EXPECT_OK(cudaGraphDestroy(graph));
}

static void check_heap(int* device) {
  void* block = nullptr;
  allocate<<<1, 1>>>(reinterpret_cast<void**>(device));
  EXPECT_OK(cudaMemcpy(&block, device, sizeof block, cudaMemcpyDeviceToHost));
  int value = 0;
  EXPECT_ERROR(cudaErrorInvalidValue, cudaMemcpy(&value, block, sizeof value, cudaMemcpyDeviceToHost));
  EXPECT_ERROR(cudaErrorInvalidValue, cudaMemcpy(block, &value, sizeof value, cudaMemcpyHostToDevice));
  EXPECT_ERROR(cudaErrorInvalidValue, cudaMemcpyAsync(device, block, sizeof value, cudaMemcpyDeviceToDevice));
  EXPECT_ERROR(cudaErrorInvalidValue, cudaMemcpy2D(device, 16, block, 16, 4, 2, cudaMemcpyDeviceToDevice));
  EXPECT_ERROR(cudaErrorInvalidValue, cudaFree(block));
  EXPECT_OK(cudaMemset(block, 0, sizeof value));
}

static void check_adjoining_mappings() {
  constexpr size_t kGranule = 2 << 20;
  CUmemAllocationProp properties = {};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUdeviceptr start = 0;
  EXPECT_DRIVER(cuMemAddressReserve(&start, 3 * kGranule, 0, 0, 0));
  for (const CUdeviceptr at : {start, start + kGranule}) {
    CUmemGenericAllocationHandle physical = 0;
    EXPECT_DRIVER(cuMemCreate(&physical, kGranule, &properties, 0));
    EXPECT_DRIVER(cuMemMap(at, kGranule, 0, physical, 0));
    EXPECT_DRIVER(cuMemRelease(physical));
  }
  EXPECT_DRIVER(cuMemSetAccess(start, 2 * kGranule, &access, 1));

  char* const across = reinterpret_cast<char*>(start + kGranule) - 512;
  std::vector<char> bytes(1024, 1);
  EXPECT_OK(cudaMemcpy(across, bytes.data(), bytes.size(), cudaMemcpyHostToDevice));
  EXPECT_OK(cudaMemset(across + 256, 2, 512));
  EXPECT_OK(cudaMemset2D(across, 512, 3, 8, 2));
  EXPECT_OK(cudaMemcpy2D(bytes.data(), 256, across, 256, 256, 4, cudaMemcpyDeviceToHost));
  for (size_t i = 0; i < bytes.size(); ++i) EXPECT(bytes[i] == (i % 512 < 8 ? 3 : i >= 256 && i < 768 ? 2 : 1));
  EXPECT_ERROR(cudaErrorInvalidValue,
               cudaMemcpy(across + kGranule, bytes.data(), bytes.size(), cudaMemcpyHostToDevice));

  access.flags = CU_MEM_ACCESS_FLAGS_PROT_READ;
  EXPECT_DRIVER(cuMemSetAccess(start + kGranule, kGranule, &access, 1));
  EXPECT_OK(cudaMemcpy(bytes.data(), across, bytes.size(), cudaMemcpyDeviceToHost));
  EXPECT_OK(cudaMemset(across, 0, 512));
  EXPECT_ERROR(cudaErrorInvalidValue, cudaMemcpy(across, bytes.data(), bytes.size(), cudaMemcpyHostToDevice));
  EXPECT_ERROR(cudaErrorInvalidValue, cudaMemset(across, 0, bytes.size()));
}

static void check_texture_outlives_its_handle(cudaStream_t stream, int* device) {
  cudaResourceDesc resource = {cudaResourceTypeLinear};
  resource.res.linear = {device, cudaCreateChannelDesc<int>(), sizeof *device};
  const cudaTextureDesc sampler = {};
  cudaTextureObject_t texture = 0;
  EXPECT_OK(cudaCreateTextureObject(&texture, &resource, &sampler, nullptr));
  fetch<<<1, 1>>>(texture, device + 1);
  EXPECT_OK(cudaMemset(device, 1, sizeof *device));
  std::atomic<bool> is_open;
  hold(stream, is_open);
  fetch<<<1, 1, 0, stream>>>(texture, device + 1);
  EXPECT_OK(cudaDestroyTextureObject(texture));
  is_open = true;
  EXPECT(value_at(device + 1) == 0x01010101);
}

int main() {
  cudaStream_t stream = nullptr;
  int* device = nullptr;
  EXPECT_OK(cudaStreamCreate(&stream));
  EXPECT_OK(cudaMalloc(&device, 256));
  check_batches(stream, device);
  check_heap(device);
  check_texture_outlives_its_handle(stream, device);
  check_adjoining_mappings();
}
