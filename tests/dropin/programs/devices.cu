// devices CHECK: what a program sees of three devices. The expectations are those of NVIDIA's manuals.
#include <cuda.h>
#include <cuda/atomic>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <map>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "tests/dropin/programs/expect.cuh"

constexpr int kDevices = 3;
constexpr size_t kMebibyte = 1 << 20;

__device__ int own = 10;
__constant__ int factor = 1;
__managed__ int common = 100;

static __global__ void add(int* to, int amount) { atomicAdd_system(to, amount); }
static __global__ void copy_word(int* to, const int* from) { *to = *from; }
static __global__ void count(int amount) { own += amount * factor, common += amount; }
static __global__ void take_from_heap(void** block, size_t size) { *block = malloc(size); }
static __global__ void write_once_released(volatile int* is_released, int* to, int value) {
  while (*is_released == 0) {
  }
  *to = value;
}

static int* allocate_on(int device, size_t count = 1) {
  int* memory = nullptr;
  EXPECT_OK(cudaSetDevice(device));
  EXPECT_OK(cudaMalloc(&memory, count * sizeof(int)));
  EXPECT_OK(cudaMemset(memory, 0, count * sizeof(int)));
  EXPECT_OK(cudaStreamSynchronize(nullptr));
  return memory;
}

template <class T>
static T* pinned() {
  T* memory = nullptr;
  EXPECT_OK(cudaMallocHost(&memory, sizeof(T)));
  *memory = {};
  return memory;
}

static int value_at(const int* memory) {
  int value = -1;
  EXPECT_OK(cudaMemcpy(&value, memory, sizeof value, cudaMemcpyDefault));
  return value;
}

/// What becomes of a kernel on the device that adds 1 to the word. A device that faults is reset.
static cudaError_t add_from(int device, int* word) {
  EXPECT_OK(cudaSetDevice(device));
  add<<<1, 1>>>(word, 1);
  const cudaError_t error = cudaDeviceSynchronize();
  if (error != cudaSuccess) cudaDeviceReset(), cudaGetLastError();
  return error;
}

static cudaPointerAttributes attributes_of(const void* pointer) {
  cudaPointerAttributes attributes{};
  EXPECT_OK(cudaPointerGetAttributes(&attributes, pointer));
  return attributes;
}

static void check_identities() {
  int number = -1;
  EXPECT(cudaGetDeviceCount(&number) == cudaSuccess && number == kDevices);
  EXPECT_ERROR(cudaErrorInvalidDevice, cudaSetDevice(kDevices));
  std::set<std::string> uuids;
  std::set<int> buses;
  std::set<CUcontext> contexts;
  for (int device = 0; device < kDevices; ++device) {
    cudaDeviceProp properties{};
    EXPECT_OK(cudaGetDeviceProperties(&properties, device));
    uuids.emplace(properties.uuid.bytes, sizeof properties.uuid.bytes);
    buses.insert(properties.pciBusID);
    char bus[16];
    EXPECT_OK(cudaDeviceGetPCIBusId(bus, sizeof bus, device));
    EXPECT(cudaDeviceGetByPCIBusId(&number, bus) == cudaSuccess && number == device);

    CUcontext context = nullptr;
    EXPECT_OK(cudaSetDevice(device));
    EXPECT_DRIVER(cuCtxGetCurrent(&context));
    contexts.insert(context);
    EXPECT(cuCtxGetDevice(&number) == CUDA_SUCCESS && number == device);
    EXPECT(cudaStreamGetDevice(nullptr, &number) == cudaSuccess && number == device);
  }
  EXPECT(uuids.size() == kDevices && buses.size() == kDevices && contexts.size() == kDevices);

  // Each thread has its own choice, which outlasts a reset and follows the driver's context.
  std::thread([&] { EXPECT(cudaGetDevice(&number) == cudaSuccess && number == 0); }).join();
  EXPECT_OK(cudaDeviceReset());
  EXPECT(cudaGetDevice(&number) == cudaSuccess && number == kDevices - 1);
  CUcontext created = nullptr;
  EXPECT_DRIVER(cuCtxCreate(&created, nullptr, 0, 1));
  EXPECT(cudaGetDevice(&number) == cudaSuccess && number == 1);
  int valid[] = {2, 0};
  EXPECT_OK(cudaSetValidDevices(valid, 2));
  std::thread([&] { EXPECT(cudaGetDevice(&number) == cudaSuccess && number == 2); }).join();
}

static void check_visibility() {
  const auto expect_with = [](const std::string& list, CUresult expected, const std::vector<int>& buses) {
    if (fork() == 0) {
      setenv("CUDA_VISIBLE_DEVICES", list.c_str(), 1);
      expect(cuInit(0) == expected, list.c_str(), __LINE__, "read wrongly");
      std::vector<int> seen;
      for (int bus = 0; cuDeviceGetAttribute(&bus, CU_DEVICE_ATTRIBUTE_PCI_BUS_ID, seen.size()) == CUDA_SUCCESS;)
        seen.push_back(bus);
      expect(seen == buses, list.c_str(), __LINE__, "read wrongly");
      std::_Exit(EXIT_SUCCESS);
    }
    int status = -1;
    EXPECT(wait(&status) > 0 && status == 0);
  };
  expect_with("2,0", CUDA_SUCCESS, {3, 1});
  expect_with("1", CUDA_SUCCESS, {2});
  expect_with("0,2,-1,1", CUDA_SUCCESS, {1, 3});
  expect_with("1,3,0", CUDA_SUCCESS, {2});
  expect_with("3", CUDA_ERROR_NO_DEVICE, {});
  expect_with("1,2,1", CUDA_ERROR_INVALID_DEVICE, {});

  // As a job scheduler does, it takes the devices' names from nvidia-smi.
  char first[64], second[64];
  FILE* const listing = popen("nvidia-smi -i 2,1 --query-gpu=uuid --format=csv,noheader", "r");
  EXPECT(std::fscanf(listing, "%63s %63s", first, second) == 2 && pclose(listing) == 0);
  expect_with(std::string(first) + "," + std::string(second, 12), CUDA_SUCCESS, {3, 2});
}

static void check_own_state() {
  for (int device = 0; device < kDevices; ++device) {
    const int chosen = device + 1;
    EXPECT_OK(cudaSetDevice(device));
    EXPECT_OK(cudaMemcpyToSymbol(factor, &chosen, sizeof chosen));
  }
  for (int device = 0; device < kDevices; ++device) {
    int value = 0;
    EXPECT_OK(cudaSetDevice(device));
    count<<<1, 1>>>(5);
    EXPECT_OK(cudaMemcpyFromSymbol(&value, own, sizeof value));
    EXPECT(value == 10 + 5 * (device + 1));
  }
  EXPECT(common == 115);
  EXPECT_OK(cudaSetDevice(0));
  EXPECT_OK(cudaDeviceReset());
  count<<<1, 1>>>(1);
  EXPECT(cudaDeviceSynchronize() == cudaSuccess && common == 116);

  const auto free_on = [](int device) {
    size_t free = 0, total = 0;
    EXPECT_OK(cudaSetDevice(device));
    EXPECT_OK(cudaMemGetInfo(&free, &total));
    return free;
  };
  const size_t before[] = {free_on(0), free_on(1)};
  int* const large = allocate_on(1, 4 * kMebibyte);
  EXPECT(free_on(0) == before[0] && free_on(1) == before[1] - 16 * kMebibyte);
  EXPECT(attributes_of(large).device == 1);

  // Only the device whose limit was raised has room for the block.
  void** const block = pinned<void*>();
  EXPECT_OK(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 32 * kMebibyte));
  for (int device = 0; device < kDevices; ++device) {
    EXPECT_OK(cudaSetDevice(device));
    take_from_heap<<<1, 1>>>(block, 16 * kMebibyte);
    EXPECT(cudaDeviceSynchronize() == cudaSuccess && (*block != nullptr) == (device == 1));
  }
}

static void check_streams() {
  int* const is_released = pinned<int>();
  int *const first = allocate_on(0), *const second = allocate_on(1), *const third = allocate_on(2);
  cudaStream_t stream = nullptr;
  cudaEvent_t written = nullptr, other = nullptr;
  EXPECT_OK(cudaEventCreate(&other));
  EXPECT_OK(cudaEventRecord(other));
  EXPECT_OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  EXPECT_OK(cudaSetDevice(0));
  EXPECT_OK(cudaEventCreate(&written));
  add<<<1, 1, 0, stream>>>(third, 1);
  EXPECT(cudaGetLastError() == cudaErrorInvalidResourceHandle);
  EXPECT_ERROR(cudaErrorInvalidResourceHandle, cudaEventRecord(written, stream));

  write_once_released<<<1, 1>>>(is_released, first, 7);
  EXPECT_OK(cudaEventRecord(written));
  EXPECT_OK(cudaSetDevice(1));
  EXPECT_OK(cudaDeviceSynchronize());
  EXPECT_OK(cudaStreamWaitEvent(stream, written));
  EXPECT_OK(cudaMemcpyPeerAsync(third, 2, first, 0, sizeof(int), stream));
  EXPECT(cudaStreamQuery(stream) == cudaErrorNotReady);
  // This copy follows the kernel with no event, and the kernel after it follows the copy.
  EXPECT_OK(cudaMemcpyPeer(second, 1, first, 0, sizeof(int)));
  EXPECT_OK(cudaSetDevice(0));
  add<<<1, 1>>>(first, 1);
  *is_released = 1;
  EXPECT_OK(cudaStreamSynchronize(stream));
  EXPECT(value_at(first) == 8 && value_at(second) == 7 && value_at(third) >= 7);
  float milliseconds = 0;
  EXPECT_ERROR(cudaErrorInvalidResourceHandle, cudaEventElapsedTime(&milliseconds, other, written));

  // One graph has kernels on two devices.
  cudaStream_t origin = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  EXPECT_OK(cudaStreamCreate(&origin));
  EXPECT_OK(cudaStreamBeginCapture(origin, cudaStreamCaptureModeGlobal));
  add<<<1, 1, 0, origin>>>(first, 10);
  EXPECT_OK(cudaEventRecord(written, origin));
  EXPECT_OK(cudaSetDevice(2));
  EXPECT_OK(cudaStreamWaitEvent(stream, written));
  EXPECT_OK(cudaMemcpyPeerAsync(third, 2, first, 0, sizeof(int), stream));
  add<<<1, 1, 0, stream>>>(third, 100);
  EXPECT_OK(cudaEventRecord(other, stream));
  EXPECT_OK(cudaStreamWaitEvent(origin, other));
  EXPECT_OK(cudaStreamEndCapture(origin, &graph));
  EXPECT_OK(cudaGraphInstantiate(&executable, graph));
  EXPECT_OK(cudaGraphLaunch(executable, origin));
  EXPECT(cudaStreamSynchronize(origin) == cudaSuccess && value_at(third) == 118);
}

static void check_peer_access() {
  int can = 0;
  EXPECT(cudaDeviceCanAccessPeer(&can, 0, 1) == cudaSuccess && can == 1);
  EXPECT(cudaDeviceCanAccessPeer(&can, 1, 1) == cudaSuccess && can == 0);
  EXPECT(cudaDeviceGetP2PAttribute(&can, cudaDevP2PAttrNativeAtomicSupported, 2, 0) == cudaSuccess && can == 1);
  int* const word = allocate_on(0);
  int *variable = nullptr, *managed = nullptr;
  void** const block = pinned<void*>();
  EXPECT_OK(cudaGetSymbolAddress(reinterpret_cast<void**>(&variable), own));
  EXPECT_OK(cudaMallocManaged(&managed, sizeof(int)));
  take_from_heap<<<1, 1>>>(block, sizeof(int));
  EXPECT_OK(cudaDeviceSynchronize());
  for (int* each : {word, variable, static_cast<int*>(*block)}) EXPECT(add_from(1, each) == cudaErrorIllegalAddress);
  for (int* each : {managed, pinned<int>()}) EXPECT(add_from(2, each) == cudaSuccess && *each == 1);

  EXPECT_OK(cudaSetDevice(1));
  EXPECT(attributes_of(word).devicePointer == nullptr);
  EXPECT_ERROR(cudaErrorPeerAccessNotEnabled, cudaDeviceDisablePeerAccess(0));
  EXPECT_ERROR(cudaErrorInvalidValue, cudaDeviceEnablePeerAccess(0, 1));
  EXPECT_OK(cudaDeviceEnablePeerAccess(0, 0));
  EXPECT_ERROR(cudaErrorPeerAccessAlreadyEnabled, cudaDeviceEnablePeerAccess(0, 0));
  EXPECT(attributes_of(word).devicePointer == word && attributes_of(word).device == 0);
  EXPECT(add_from(1, word) == cudaSuccess && value_at(word) == 1);
  EXPECT(add_from(2, word) == cudaErrorIllegalAddress);
  EXPECT_OK(cudaSetDevice(1));
  EXPECT_OK(cudaDeviceDisablePeerAccess(0));
  EXPECT(add_from(1, word) == cudaErrorIllegalAddress && value_at(word) == 1);

  // Access goes one way, and a fault is only its own context's.
  int* const theirs = allocate_on(1);
  EXPECT_OK(cudaDeviceEnablePeerAccess(0, 0));
  EXPECT_OK(cudaSetDevice(0));
  add<<<1, 1>>>(theirs, 1);
  EXPECT_ERROR(cudaErrorIllegalAddress, cudaDeviceSynchronize());
  EXPECT(add_from(1, theirs) == cudaSuccess);
  EXPECT_OK(cudaSetDevice(0));
  EXPECT_ERROR(cudaErrorIllegalAddress, cudaDeviceSynchronize());
  // A reset ends the access that others had.
  EXPECT_OK(cudaDeviceReset());
  EXPECT_OK(cudaSetDevice(1));
  EXPECT_OK(cudaDeviceEnablePeerAccess(0, 0));
}

static void check_pools_and_mappings() {
  cudaMemPool_t pools[2] = {};
  int* pooled = nullptr;
  for (int device : {0, 1}) EXPECT_OK(cudaDeviceGetDefaultMemPool(&pools[device], device));
  EXPECT_ERROR(cudaErrorInvalidValue, cudaDeviceSetMemPool(0, pools[1]));
  EXPECT_OK(cudaSetDevice(1));
  EXPECT_OK(cudaMallocAsync(&pooled, sizeof(int), nullptr));
  uint64_t used[2] = {};
  for (int device : {0, 1})
    EXPECT_OK(cudaMemPoolGetAttribute(pools[device], cudaMemPoolAttrUsedMemCurrent, &used[device]));
  EXPECT(used[0] == 0 && used[1] == sizeof(int) && attributes_of(pooled).device == 1);
  EXPECT_OK(cudaSetDevice(0));
  EXPECT_OK(cudaDeviceEnablePeerAccess(1, 0));
  EXPECT(add_from(0, pooled) == cudaErrorIllegalAddress);
  const cudaMemAccessDesc for_first = {{cudaMemLocationTypeDevice, 0}, cudaMemAccessFlagsProtReadWrite};
  EXPECT_OK(cudaMemPoolSetAccess(pools[1], &for_first, 1));
  EXPECT(add_from(0, pooled) == cudaSuccess && add_from(2, pooled) == cudaErrorIllegalAddress);

  constexpr size_t kSize = 2 * kMebibyte;
  CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED, {}, {CU_MEM_LOCATION_TYPE_DEVICE, 1}};
  CUmemGenericAllocationHandle handle = 0;
  CUdeviceptr address = 0;
  EXPECT_DRIVER(cuMemCreate(&handle, kSize, &properties, 0));
  EXPECT_DRIVER(cuMemAddressReserve(&address, kSize, 0, 0, 0));
  EXPECT_DRIVER(cuMemMap(address, kSize, 0, handle, 0));
  const CUmemAccessDesc rights[] = {{{CU_MEM_LOCATION_TYPE_DEVICE, 0}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE},
                                    {{CU_MEM_LOCATION_TYPE_DEVICE, 2}, CU_MEM_ACCESS_FLAGS_PROT_READ}};
  EXPECT_DRIVER(cuMemSetAccess(address, kSize, rights, 2));
  unsigned long long access = 0;
  EXPECT(cuMemGetAccess(&access, &rights[1].location, address) == CUDA_SUCCESS && access == rights[1].flags);
  int* const mapped = reinterpret_cast<int*>(address);
  EXPECT(attributes_of(mapped).device == 1);
  EXPECT(add_from(0, mapped) == cudaSuccess);
  EXPECT(add_from(1, mapped) == cudaErrorIllegalAddress && add_from(2, mapped) == cudaErrorIllegalAddress);
  int* const copy = allocate_on(2);
  copy_word<<<1, 1>>>(copy, mapped);
  EXPECT(value_at(copy) == 1);
}

constexpr int kThreads = 64;
constexpr int kBlocks = 2;
constexpr int kRounds = 4;

struct Ranks {
  int* values[kDevices];
  int* arrivals[kDevices];  ///< One for each block.
};

static __device__ void meet(const Ranks& ranks, int rank, int meeting) {
  using Counter = cuda::atomic_ref<int, cuda::thread_scope_system>;
  __syncthreads();
  if (threadIdx.x == 0) {
    for (int* arrivals : ranks.arrivals) Counter(arrivals[blockIdx.x]).fetch_add(1, cuda::memory_order_release);
    while (Counter(ranks.arrivals[rank][blockIdx.x]).load(cuda::memory_order_acquire) < meeting * kDevices) {
    }
  }
  __syncthreads();
}

/// Nothing has written the values before the kernels start, which the sanitizer must not hold against them.
static __global__ void all_reduce(Ranks ranks, int rank) {
  const int index = blockIdx.x * kThreads + threadIdx.x;
  int value = index + rank;
  for (int round = 0; round < kRounds; ++round) {
    ranks.values[rank][index] = value;
    meet(ranks, rank, 2 * round + 1);
    value = 0;
    for (const int* values : ranks.values) value += values[index];
    meet(ranks, rank, 2 * round + 2);
  }
  ranks.values[rank][index] = value;
}

static Ranks connected_ranks() {
  Ranks ranks{};
  for (int device = 0; device < kDevices; ++device) {
    ranks.arrivals[device] = allocate_on(device, kBlocks);
    EXPECT_OK(cudaMalloc(&ranks.values[device], kBlocks * kThreads * sizeof(int)));
    for (int peer = 0; peer < kDevices; ++peer) {
      if (peer != device) EXPECT_OK(cudaDeviceEnablePeerAccess(peer, 0));
    }
  }
  return ranks;
}

static void launch_rank(const Ranks& ranks, int rank) {
  EXPECT_OK(cudaSetDevice(rank));
  all_reduce<<<kBlocks, kThreads>>>(ranks, rank);
}

static void check_result_of(const Ranks& ranks, int rank) {
  std::vector<int> sums(kBlocks * kThreads);
  EXPECT_OK(cudaSetDevice(rank));
  EXPECT_OK(cudaMemcpy(sums.data(), ranks.values[rank], sums.size() * sizeof(int), cudaMemcpyDeviceToHost));
  // The first round adds the ranks, and each later one triples the sum.
  for (int index = 0; index < kBlocks * kThreads; ++index) EXPECT(sums[index] == (3 * index + 3) * 27);
}

static void check_all_reduce() {
  const Ranks ranks = connected_ranks();
  for (int rank = 0; rank < kDevices; ++rank) launch_rank(ranks, rank);
  for (int rank = 0; rank < kDevices; ++rank) check_result_of(ranks, rank);
}

static void check_all_reduce_from_threads() {
  const Ranks ranks = connected_ranks();
  std::vector<std::thread> threads;
  for (int rank = 0; rank < kDevices; ++rank)
    threads.emplace_back([&, rank] { launch_rank(ranks, rank), check_result_of(ranks, rank); });
  for (std::thread& thread : threads) thread.join();
}

static void check_missing_rank() {
  const Ranks ranks = connected_ranks();
  for (int rank : {0, 1}) launch_rank(ranks, rank);
  EXPECT_ERROR(cudaErrorLaunchTimeout, cudaDeviceSynchronize());
}

static void check_no_peers() {
  int can = 1;
  int *const first = allocate_on(0), *const second = allocate_on(1);
  EXPECT(cudaDeviceCanAccessPeer(&can, 1, 0) == cudaSuccess && can == 0);
  EXPECT_ERROR(cudaErrorPeerAccessUnsupported, cudaDeviceEnablePeerAccess(0, 0));
  EXPECT(add_from(0, first) == cudaSuccess);
  EXPECT_OK(cudaMemcpyPeer(second, 1, first, 0, sizeof(int)));
  EXPECT(value_at(second) == 1 && add_from(1, first) == cudaErrorIllegalAddress);
}

int main(int count, char** words) {
  const std::map<std::string, void (*)()> checks = {{"identities", check_identities},
                                                    {"visibility", check_visibility},
                                                    {"own-state", check_own_state},
                                                    {"streams", check_streams},
                                                    {"peer-access", check_peer_access},
                                                    {"pools-and-mappings", check_pools_and_mappings},
                                                    {"all-reduce", check_all_reduce},
                                                    {"all-reduce-from-threads", check_all_reduce_from_threads},
                                                    {"missing-rank", check_missing_rank},
                                                    {"no-peers", check_no_peers}};
  EXPECT(count == 2);
  checks.at(words[1])();
  std::puts("passed");
}
