// CUDA beside the rest of a process: its environment, its children, its addresses and its limits. The argument names
// the check.
#include <cuda.h>
#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "tests/dropin/programs/expect.cuh"

constexpr size_t kMebibyte = 1 << 20;

static __device__ int variable;
static __global__ void increment(int* values) { ++values[threadIdx.x]; }
static __global__ void greet() { printf("hello from the parent\n"); }

/// Sets the first flag, and stays busy for a while without polling.
static __global__ void keep_busy(volatile int* flags) {
  flags[0] = 1;
  __threadfence_system();
  float value = threadIdx.x;
  for (int i = 0; i < 1'000'000; ++i) value = value * 0.999F + 1;
  flags[1] = value;
}

template <class Body>
static void in_child(const Body& body) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    body();
    std::exit(EXIT_SUCCESS);
  }
  int status = 0;
  EXPECT(waitpid(child, &status, 0) == child && status == 0);
}

/// Kernels and copies must take this for the host's memory.
static void use_as_host_memory(int* values) {
  int* device = nullptr;
  values[0] = 1;
  EXPECT_OK(cudaMalloc(&device, sizeof *device));
  EXPECT_OK(cudaMemcpy(device, values, sizeof *device, cudaMemcpyDefault));
  increment<<<1, 1>>>(device);
  EXPECT_OK(cudaMemcpy(values, device, sizeof *device, cudaMemcpyDefault));
  EXPECT_OK(cudaHostRegister(values, sizeof *values, 0));
  increment<<<1, 1>>>(values);
  EXPECT_OK(cudaHostUnregister(values));
  EXPECT(values[0] == 3);
  EXPECT_OK(cudaFree(device));
}

static void check_addresses() {
  in_child([] {
    // These are there before CUDA starts.
    std::vector<void*> pages;
    for (uintptr_t wish = 0x0F00'0000'0000; wish < 0x6000'0000'0000; wish += 0x1100'0000'0000)
      pages.push_back(
          mmap(reinterpret_cast<void*>(wish), 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    for (void* page : pages) use_as_host_memory(static_cast<int*>(page));
  });
  std::vector<int> large(kMebibyte);
  use_as_host_memory(large.data());
  std::thread([] {
    int on_stack = 0;
    use_as_host_memory(&on_stack);
  }).join();
}

static void check_reservation() {
  void* device = nullptr;
  EXPECT_OK(cudaMalloc(&device, 1));
  EXPECT(mmap(device, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != device);
}

static void check_visible_devices() {
  const auto expect_with = [](const std::string& list, CUresult expected) {
    in_child([&] {
      setenv("CUDA_VISIBLE_DEVICES", list.c_str(), 1);
      int count = -1;
      expect(cuInit(0) == expected, list.c_str(), __LINE__, "read wrongly");
      EXPECT(cuDeviceGetCount(&count) == (expected == CUDA_SUCCESS ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED));
      EXPECT_ERROR(static_cast<cudaError_t>(expected), cudaGetDeviceCount(&count));
      EXPECT(count == (expected == CUDA_SUCCESS ? 1 : -1));
    });
  };
  // Only a child may ask, or the later ones could not use CUDA.
  auto* const device = static_cast<cudaDeviceProp*>(
      mmap(nullptr, sizeof(cudaDeviceProp), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  in_child([&] { EXPECT_OK(cudaGetDeviceProperties(device, 0)); });
  std::string uuid = "GPU";
  for (int i = 0; i < 16; ++i) {
    char digits[3];
    std::snprintf(digits, sizeof digits, "%02x", static_cast<unsigned char>(device->uuid.bytes[i]));
    uuid += (i == 0 || i == 4 || i == 6 || i == 8 || i == 10 ? "-" : "") + std::string(digits);
  }
  using Lists = std::vector<std::string>;
  for (const auto& list : Lists{"0", "0,1", "0,-1", " 0", "0 ", "00", "0x", "0,", "0,1,0", uuid, uuid.substr(0, 8),
                                "0," + uuid, uuid + ",0"})
    expect_with(list, CUDA_SUCCESS);
  for (const auto& list : Lists{"", "1", "1,0", "-1", ",0", "all", "none", "GPU-", "GPU-zz", " " + uuid})
    expect_with(list, CUDA_ERROR_NO_DEVICE);
  for (const auto& list : Lists{"0,0", "0,00", uuid + "," + uuid}) expect_with(list, CUDA_ERROR_INVALID_DEVICE);
}

static void expect_refusals() {
  int number = 0;
  void* memory = nullptr;
  CUcontext context = nullptr;
  EXPECT(cuInit(0) == CUDA_ERROR_NOT_INITIALIZED);
  EXPECT(cuDeviceGetCount(&number) == CUDA_ERROR_NOT_INITIALIZED);
  EXPECT(cuCtxGetCurrent(&context) == CUDA_ERROR_NOT_INITIALIZED);
  EXPECT_ERROR(cudaErrorInitializationError, cudaGetDevice(&number));
  EXPECT_ERROR(cudaErrorInitializationError, cudaMalloc(&memory, 1));
  EXPECT_ERROR(cudaErrorInitializationError, cudaDeviceReset());
  increment<<<1, 1>>>(nullptr);
  EXPECT(cudaGetLastError() == cudaErrorInitializationError);
  EXPECT_DRIVER(cuDriverGetVersion(&number));
  EXPECT_OK(cudaGetDeviceCount(&number));
  EXPECT(number == 1);
  // Loading it registers kernels.
  EXPECT(dlopen("./plugin.so", RTLD_NOW) != nullptr);
}

static void check_forks() {
  int value = 0;
  EXPECT_DRIVER(cuDriverGetVersion(&value));
  in_child([&] { use_as_host_memory(&value); });

  int* flags = nullptr;
  EXPECT_OK(cudaMallocHost(&flags, 2 * sizeof *flags));
  flags[0] = 0;
  greet<<<1, 1>>>();
  in_child(expect_refusals);

  // At this fork, one thread is in a launch, and another in a call that may be waiting for it.
  std::atomic<bool> is_over = false;
  std::thread asker([&] {
    for (size_t size = 0; !is_over;) EXPECT_OK(cudaGetSymbolSize(&size, variable));
  });
  std::thread launcher([&] { keep_busy<<<1, 128>>>(flags); });
  while (*static_cast<volatile int*>(flags) == 0) std::this_thread::yield();
  in_child(expect_refusals);
  is_over = true;
  launcher.join();
  asker.join();
  use_as_host_memory(&value);
}

static void check_launch_blocking() {
  setenv("CUDA_LAUNCH_BLOCKING", "1", 1);
  int* value = nullptr;
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  EXPECT_OK(cudaMallocHost(&value, sizeof *value));
  EXPECT_OK(cudaStreamCreate(&stream));
  EXPECT_OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  increment<<<1, 1, 0, stream>>>(value);
  EXPECT_OK(cudaStreamEndCapture(stream, &graph));
  EXPECT_OK(cudaGraphInstantiate(&executable, graph));

  const cudaHostFn_t delay = [](void*) { usleep(20'000); };
  *value = 0;
  EXPECT_OK(cudaLaunchHostFunc(stream, delay, nullptr));
  increment<<<1, 1, 0, stream>>>(value);
  EXPECT(*value == 1);
  EXPECT_OK(cudaLaunchHostFunc(stream, delay, nullptr));
  EXPECT_OK(cudaGraphLaunch(executable, stream));
  EXPECT(*value == 2);
  increment<<<1, 1>>>(nullptr);
  EXPECT(cudaGetLastError() == cudaErrorIllegalAddress);
}

static size_t free_bytes() {
  size_t free = 0, total = 0;
  EXPECT_OK(cudaMemGetInfo(&free, &total));
  return free;
}

/// It runs under a limit of 1 GiB.
static void check_capacity() {
  size_t free = 0, total = 0;
  cudaDeviceProp device;
  EXPECT_OK(cudaMemGetInfo(&free, &total));
  EXPECT_OK(cudaGetDeviceProperties(&device, 0));
  EXPECT(128 * kMebibyte <= free && free <= total && total <= 1024 * kMebibyte && total == device.totalGlobalMem);

  CUmemAllocationProp properties = {};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  CUmemGenericAllocationHandle physical = 0;
  EXPECT_DRIVER(cuMemCreate(&physical, 64 * kMebibyte, &properties, 0));
  EXPECT(free_bytes() == free - 64 * kMebibyte);
  void* all = nullptr;
  EXPECT_ERROR(cudaErrorMemoryAllocation, cudaMalloc(&all, free));
  EXPECT_DRIVER(cuMemRelease(physical));

  EXPECT_OK(cudaMalloc(&all, free));
  EXPECT_OK(cudaMemset(all, 1, free));
  EXPECT(free_bytes() == 0);
  EXPECT(cuMemCreate(&physical, 64 * kMebibyte, &properties, 0) == CUDA_ERROR_OUT_OF_MEMORY);
  increment<<<1, 1>>>(static_cast<int*>(all));
  EXPECT_OK(cudaFree(all));
  EXPECT(free_bytes() > free / 2);
}

int main(int count, char** words) {
  const std::map<std::string, void (*)()> checks = {{"addresses", check_addresses},
                                                    {"reservation", check_reservation},
                                                    {"visible-devices", check_visible_devices},
                                                    {"forks", check_forks},
                                                    {"launch-blocking", check_launch_blocking},
                                                    {"capacity", check_capacity}};
  EXPECT(count == 2);
  checks.at(words[1])();
  std::puts("passed");
}
