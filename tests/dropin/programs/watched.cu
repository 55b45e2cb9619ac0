// Programs for `ptxrun diff -- PROGRAM`. Each checks its own results, so it fails if being watched changes them. They
// run on a GPU too.
#include <cuda.h>

#include <chrono>
#include <cuda/barrier>
#include <numeric>
#include <string>
#include <thread>
#include <vector>

#include "tests/dropin/programs/expect.cuh"

namespace {

constexpr int kCount = 256;

template <class T>
T* on_device(const std::vector<T>& values) {
  T* address = nullptr;
  EXPECT_OK(cudaMalloc(&address, values.size() * sizeof(T)));
  EXPECT_OK(cudaMemcpy(address, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
  return address;
}

template <class T>
T read(const T* address) {
  T value;
  EXPECT_OK(cudaMemcpy(&value, address, sizeof value, cudaMemcpyDeviceToHost));
  return value;
}

int* counting(int count = kCount) {
  std::vector<int> values(count);
  std::iota(values.begin(), values.end(), 0);
  return on_device(values);
}

cudaStream_t new_stream() {
  cudaStream_t stream = nullptr;
  EXPECT_OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

}  // namespace

__global__ void add(int* values, int term) { values[blockIdx.x * blockDim.x + threadIdx.x] += term; }
__global__ void mix(int* values) { values[threadIdx.x] ^= 0x1234; }

void plain() {
  int* const values = counting();
  for (int i = 0; i < 5; ++i) add<<<2, kCount / 2>>>(values, 10);
  mix<<<1, kCount>>>(values);
  EXPECT(read(values + 7) == (57 ^ 0x1234) || std::getenv("BUG_OLD") != nullptr);
}

struct Link {
  Link* next;
  int* last_seen;
  int value;
};
__constant__ int weight;
__device__ int total = 1;

__global__ void walk(Link first, int* also) {
  for (Link* link = first.next; link != nullptr; link = link->next) {
    total += link->value * weight;
    link->last_seen = &total;
  }
  *also += 100;
}

/// Memory that only pointers in memory lead to, and variables that the host has set.
void pointers() {
  Link* head = nullptr;
  for (int value = 1; value <= 3; ++value) head = on_device<Link>({{head, nullptr, value}});
  const int five = 5;
  EXPECT_OK(cudaMemcpyToSymbol(weight, &five, sizeof five));
  int* address = nullptr;
  EXPECT_OK(cudaGetSymbolAddress(reinterpret_cast<void**>(&address), total));
  for (int i = 0; i < 2; ++i) walk<<<1, 1>>>({head, nullptr, 0}, address);
  EXPECT(read(address) == 261);
}

__global__ void follow(uint64_t disguised) { *reinterpret_cast<int*>(~disguised) = 3; }

void disguised() {
  int* const value = counting();
  follow<<<1, 1>>>(~reinterpret_cast<uint64_t>(value));
  EXPECT(read(value) == 3);
}

/// Two threads with two streams each work on parts of one allocation.
void streams() {
  constexpr int kParts = 4;
  constexpr int kRounds = 20;
  int* const values = counting(kParts * kCount);
  int* pinned = nullptr;
  EXPECT_OK(cudaMallocHost(&pinned, kCount * sizeof(int)));
  std::iota(pinned, pinned + kCount, 0);
  const auto work = [&](int first) {
    const cudaStream_t pair[] = {new_stream(), new_stream()};
    for (int round = 0; round < kRounds; ++round) {
      int* const part = values + (first + round % 2) * kCount;
      EXPECT_OK(cudaMemcpyAsync(part, pinned, kCount * sizeof(int), cudaMemcpyHostToDevice, pair[round % 2]));
      add<<<1, kCount, 0, pair[round % 2]>>>(part, round);
    }
  };
  std::thread other(work, 2);
  work(0);
  other.join();
  EXPECT_OK(cudaDeviceSynchronize());
  EXPECT(read(values + 3 * kCount + 1) == kRounds);
}

/// No node gives the same results if it runs twice, or not at all.
void graph() {
  int* const values = counting();
  int* const copy = counting();
  int* pinned = nullptr;
  EXPECT_OK(cudaMallocHost(&pinned, sizeof(int)));
  static int calls = 0;
  const cudaStream_t stream = new_stream();
  const auto capture = [&](int term) {
    cudaGraph_t captured = nullptr;
    EXPECT_OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    EXPECT_OK(cudaMemcpyAsync(copy, values, kCount * sizeof(int), cudaMemcpyDeviceToDevice, stream));
    EXPECT_OK(cudaMemcpyAsync(pinned, values + 1, sizeof(int), cudaMemcpyDeviceToHost, stream));
    EXPECT_OK(cudaMemsetAsync(values, 0, sizeof(int), stream));
    add<<<1, kCount, 0, stream>>>(values, term);
    EXPECT_OK(cudaLaunchHostFunc(stream, [](void*) { ++calls; }, nullptr));
    mix<<<1, kCount, 0, stream>>>(copy);
    EXPECT_OK(cudaStreamEndCapture(stream, &captured));
    return captured;
  };
  cudaGraphExec_t executable = nullptr;
  const cudaGraph_t first = capture(10);
  EXPECT_OK(cudaGraphInstantiate(&executable, first, 0));
  EXPECT_OK(cudaGraphDestroy(first));
  EXPECT_OK(cudaGraphLaunch(executable, stream));
  cudaGraphExecUpdateResultInfo result;
  EXPECT_OK(cudaGraphExecUpdate(executable, capture(100), &result));
  for (int i = 0; i < 4; ++i) EXPECT_OK(cudaGraphLaunch(executable, stream));
  EXPECT_OK(cudaStreamSynchronize(stream));
  EXPECT(calls == 5 && read(values) == 100 && read(values + 1) == 411 && *pinned == 311);
  EXPECT(read(copy + 1) == (311 ^ 0x1234) || std::getenv("BUG_OLD") != nullptr);
  EXPECT_OK(cudaGraphExecDestroy(executable));
}

/// A child graph between two nodes that are changed after instantiation.
void edited_graph() {
  int* values = counting();
  int term = 1;
  void* arguments[] = {&values, &term};
  const cudaKernelNodeParams kernel{reinterpret_cast<void*>(add), 1, kCount, 0, arguments, nullptr};
  cudaGraph_t inner = nullptr;
  cudaGraph_t outer = nullptr;
  cudaGraphNode_t nodes[4];
  EXPECT_OK(cudaGraphCreate(&inner, 0));
  EXPECT_OK(cudaGraphAddKernelNode(&nodes[3], inner, nullptr, 0, &kernel));
  EXPECT_OK(cudaGraphCreate(&outer, 0));
  EXPECT_OK(cudaGraphAddKernelNode(&nodes[0], outer, nullptr, 0, &kernel));
  EXPECT_OK(cudaGraphAddChildGraphNode(&nodes[1], outer, &nodes[0], 1, inner));
  EXPECT_OK(cudaGraphAddKernelNode(&nodes[2], outer, &nodes[1], 1, &kernel));
  cudaGraphExec_t executable = nullptr;
  EXPECT_OK(cudaGraphInstantiate(&executable, outer, 0));
  term = 10;
  EXPECT_OK(cudaGraphExecKernelNodeSetParams(executable, nodes[0], &kernel));
  EXPECT_OK(cudaGraphNodeSetEnabled(executable, nodes[2], 0));
  for (int i = 0; i < 3; ++i) EXPECT_OK(cudaGraphLaunch(executable, nullptr));
  EXPECT(read(values) == 33);
}

__global__ void load_tile(const __grid_constant__ CUtensorMap in_argument, const CUtensorMap* in_memory, int* out) {
  __shared__ alignas(128) int tile[2][4][8];
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  init(&barrier, 1);
  cuda::device::experimental::fence_proxy_async_shared_cta();
  cuda::device::experimental::cp_async_bulk_tensor_2d_global_to_shared(tile[0], &in_argument, 8, 4, barrier);
  cuda::device::experimental::cp_async_bulk_tensor_2d_global_to_shared(tile[1], in_memory, 0, 1, barrier);
  barrier.wait(cuda::device::barrier_arrive_tx(barrier, 1, sizeof tile));
  for (int i = 0; i < 64; ++i) out[i] = (&tile[0][0][0])[i];
}

void tensor_map() {
  const cuuint64_t sizes[] = {16, 16};
  const cuuint64_t strides[] = {16 * sizeof(int)};
  const cuuint32_t box[] = {8, 4};
  const cuuint32_t steps[] = {1, 1};
  CUtensorMap map;
  EXPECT_DRIVER(cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_INT32, 2, counting(), sizes, strides, box, steps,
                                CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE,
                                CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE));
  int* const out = counting();
  load_tile<<<1, 1>>>(map, on_device<CUtensorMap>({map}), out);
  EXPECT(read(out + 9) == 5 * 16 + 9 && read(out + 32) == 16);
}

struct Images {
  long long not_a_handle;
  cudaTextureObject_t array;
  cudaSurfaceObject_t surface;
};

__global__ void blend(Images images, cudaTextureObject_t linear) {
  const int x = threadIdx.x;
  const int y = threadIdx.y;
  const int sum = tex2D<int>(images.array, y, x) + tex1Dfetch<int>(linear, x) + images.not_a_handle;
  surf2Dwrite(sum, images.surface, x * sizeof sum, y);
}

void textures() {
  constexpr size_t kRow = 16 * sizeof(int);
  int* const values = counting();
  cudaResourceDesc resources[3] = {};
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<int>();
  for (int i = 0; i < 2; ++i) {
    EXPECT_OK(cudaMallocArray(&resources[i].res.array.array, &format, 16, 16, cudaArraySurfaceLoadStore));
    EXPECT_OK(cudaMemcpy2DToArray(resources[i].res.array.array, 0, 0, values, kRow, kRow, 16, cudaMemcpyDeviceToDevice));
  }
  resources[2].resType = cudaResourceTypeLinear;
  resources[2].res.linear = {values, format, kRow};
  const cudaTextureDesc sampler = {};
  Images images{1};
  cudaTextureObject_t linear = 0;
  EXPECT_OK(cudaCreateTextureObject(&images.array, &resources[0], &sampler, nullptr));
  EXPECT_OK(cudaCreateSurfaceObject(&images.surface, &resources[1]));
  EXPECT_OK(cudaCreateTextureObject(&linear, &resources[2], &sampler, nullptr));
  blend<<<1, dim3(16, 16)>>>(images, linear);
  EXPECT_OK(cudaMemcpy2DFromArray(values, kRow, resources[1].res.array.array, 0, 0, kRow, 16, cudaMemcpyDeviceToDevice));
  EXPECT(read(values + 3) == 3 * 16 + 3 + 1);
}

__global__ void churn(unsigned* out, int rounds) {
  unsigned state = blockIdx.x;
  for (int i = 0; i < rounds; ++i) state = state * 747796405 + (state >> 13);
  out[blockIdx.x * blockDim.x + threadIdx.x] = state & 0x7F;
}

void huge() {
  constexpr int kBlocks = 4096;
  auto* const out = reinterpret_cast<unsigned*>(counting(kBlocks * kCount));
  churn<<<kBlocks, kCount>>>(out, 1000);
  EXPECT(read(out) == 0);
}

__global__ void sum(float* total) { atomicAdd(total, 1.0F / static_cast<float>(blockIdx.x * blockDim.x + threadIdx.x + 3)); }
__global__ void enqueue(int* count, int* queue) { queue[atomicAdd(count, 1)] = blockIdx.x * blockDim.x + threadIdx.x; }

/// Its results depend on the order of threads, with no race.
void atomics() {
  sum<<<16, kCount>>>(on_device<float>({0}));
  int* const count = counting();
  enqueue<<<16, kCount>>>(count, counting(16 * kCount));
  EXPECT(read(count) == 16 * kCount);
}

__global__ void rotate(int* values) {
  const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
  values[thread] = values[(thread + 5 * kCount + 1) % (gridDim.x * blockDim.x)];
}

void race() {
  rotate<<<16, kCount>>>(counting(16 * kCount));
  EXPECT_OK(cudaDeviceSynchronize());
}

void overrun() {
  add<<<1, 32>>>(counting(30), 1);
  cudaDeviceSynchronize();
}

/// It gives up after 20 s on a GPU.
__global__ void await(volatile int* flag) {
  for (int polls = 0; *flag == 0 && polls < 10'000'000; ++polls) {
  }
}

/// The kernel can end only after its launch has returned.
void wait_for_host(int seconds) {
  int* flag = nullptr;
  EXPECT_OK(cudaMallocHost(&flag, sizeof *flag));
  int* const values = counting();
  add<<<1, kCount>>>(values, 1);
  *flag = 0;
  await<<<1, 1, 0, new_stream()>>>(flag);
  add<<<1, kCount, 0, new_stream()>>>(values, 1);
  std::this_thread::sleep_for(std::chrono::seconds(seconds));
  *static_cast<volatile int*>(flag) = 1;
  EXPECT_OK(cudaDeviceSynchronize());
}

/// The compiler of CUDA 13.0 takes the result for 32768; see corpus/driver-bugs/short_negation.ptx.
__global__ void widen_magnitude(const short* in, int* out) {
  asm("{ .reg .s16 t; abs.s16 t, %1; cvt.s32.s16 %0, t; }" : "=r"(out[threadIdx.x]) : "h"(in[threadIdx.x]));
}

void known_miscompile() {
  widen_magnitude<<<1, 3>>>(on_device<short>({-5, -32768, 7}), counting());
  EXPECT_OK(cudaDeviceSynchronize());
}

int main(int argc, char** argv) {
  const std::pair<std::string, void (*)()> programs[] = {
      {"plain", plain}, {"pointers", pointers}, {"disguised", disguised}, {"streams", streams}, {"graph", graph},
      {"edited-graph", edited_graph}, {"tensor-map", tensor_map}, {"textures", textures}, {"huge", huge}, {"atomics", atomics}, {"race", race},
      {"overrun", overrun}, {"waits", [] { wait_for_host(0); }}, {"hangs", [] { wait_for_host(15); }},
      {"known-miscompile", known_miscompile}};
  for (const auto& [name, program] : programs) {
    if (argc == 2 && name == argv[1]) return program(), std::puts("passed"), 0;
  }
  return 64;
}
