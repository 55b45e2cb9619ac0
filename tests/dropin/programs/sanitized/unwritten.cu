// unwritten CASE: runs one small program that leaves memory unwritten. Those whose names start with "fine_" are correct.
// Also built with -G.
#include <cuda.h>

#include <cstdio>
#include <cstring>
#include <cuda/atomic>

constexpr int kCount = 256;
char received[1 << 16];

template <class T>
T* fresh(int count = kCount) {
  T* memory;
  cudaMalloc(&memory, count * sizeof(T));
  return memory;
}
template <class T>
T* managed(int count = kCount) {
  T* memory;
  cudaMallocManaged(&memory, count * sizeof(T));
  return memory;
}
template <class T>
T* zeroed(int count = kCount) {
  T* const memory = fresh<T>(count);
  cudaMemset(memory, 0, count * sizeof(T));
  return memory;
}
template <class T>
void download(const T* from, int count = kCount) {
  cudaMemcpy(received, from, count * sizeof(T), cudaMemcpyDeviceToHost);
}

template <class Body>
__global__ void each(int count, Body body) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) body(i);
}
template <class Body>
void run(int count, Body body) {
  each<<<(count + 63) / 64, 64>>>(count, body);
}

template <class T>
struct Fill {
  T* to;
  int step = 1;
  __device__ void operator()(int i) const { to[i * step] = T(i); }
};
template <class T>
struct Copy {
  T* to;
  const T* from;
  __device__ void operator()(int i) const { to[i] = from[i]; }
};
struct Count {
  const int* keys;
  int* bins;
  __device__ void operator()(int i) const { atomicAdd(&bins[keys[i] & 15], 1); }
};
struct Sum {
  float* total;
  __device__ void operator()(int i) const { atomicAdd(total, i); }
};
struct Double {
  float* to;
  const float* from;
  __device__ void operator()(int i) const { to[i] += 2 * from[i]; }
};
struct Rows {
  float* to;
  int width, pitch;
  __device__ void operator()(int i) const { to[i / width * pitch + i % width] = i; }
};

struct Lists {
  int* to;
  __device__ void operator()(int i) const {
    for (int k = 0; k < i * 5 % 11; ++k) to[i * 40 + k] = k;
  }
};
struct Sometimes {
  int* to;
  __device__ void operator()(int i) const {
    if (i * i % 11 > 3) to[i] = i;
  }
};

struct Padded {
  char tag;
  double value;
  int count;
};
struct SetPadded {
  Padded* to;
  __device__ void operator()(int i) const { to[i].tag = 1, to[i].value = i, to[i].count = i; }
};
struct Hit {
  int is_found;
  float t, u, v;
};
struct Trace {
  Hit* to;
  __device__ void operator()(int i) const {
    to[i].is_found = i % 7 == 3;
    if (i % 7 == 3) to[i].t = to[i].u = to[i].v = i;
  }
};
struct Shade {
  float* to;
  const Hit* hits;
  bool asks;
  __device__ void operator()(int i) const { to[i] = !asks || hits[i].is_found ? hits[i].t + 1 : 0; }
};
struct Fields {
  unsigned a : 3, b : 5, c : 9, is_set : 1;
};
struct SetFields {
  Fields* to;
  __device__ void operator()(int i) const { to[i].a = 1, to[i].b = i, to[i].c = 3, to[i].is_set = i; }
};
struct ReadFlag {
  int* bins;
  const Fields* from;
  __device__ void operator()(int i) const {
    if (from[i].is_set) atomicAdd(bins, 1);
  }
};
template <class T>
struct AddToPart {
  T* to;
  int step;
  bool clears;
  __device__ void operator()(int i) const {
    const cuda::atomic_ref<T, cuda::thread_scope_device> part(to[i * step]);
    if (clears) part.exchange(0);
    part.fetch_add(1);
  }
};
struct Allocate {
  int** to;
  __device__ void operator()(int) const { (*to = static_cast<int*>(malloc(8)))[0] = 1; }
};
struct Follow {
  int** from;
  int* bins;
  int index;
  __device__ void operator()(int) const { bins[(*from)[index] & 15] = 1; }
};

void use(const int* keys, int count = kCount) { run(count, Count{keys, zeroed<int>(16)}); }

template <class T>
T* filled(int written, int step = 1) {
  T* const memory = fresh<T>();
  run(written, Fill<T>{memory, step});
  return memory;
}
template <class T>
T* copied_by_kernel(const T* from) {
  T* const to = fresh<T>();
  run(kCount, Copy<T>{to, from});
  return to;
}
template <class T>
T* copied(const T* from) {
  T* const to = fresh<T>();
  cudaMemcpy(to, from, kCount * sizeof(T), cudaMemcpyDeviceToDevice);
  return to;
}
int* through_array(const int* from) {
  cudaArray_t array;
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<int>();
  cudaMallocArray(&array, &format, 16, 16);
  int* const to = zeroed<int>();
  cudaMemcpy2DToArray(array, 0, 0, from, 64, 64, 16, cudaMemcpyDeviceToDevice);
  cudaMemcpy2DFromArray(to, 64, array, 0, 0, 64, 16, cudaMemcpyDeviceToDevice);
  return to;
}
void use_in_graph(bool clears) {
  int* const bins = zeroed<int>(16);
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  int* keys;
  cudaMallocAsync(&keys, 256, stream);
  cudaMemsetAsync(keys, 0, clears ? 256 : 64, stream);
  each<<<1, 64, 0, stream>>>(64, Count{keys, bins});
  cudaFreeAsync(keys, stream);
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&executable, graph);
  cudaGraphLaunch(executable, stream);
}
template <class Function>
Function* driver_call(const char* name) {
  void* function;
  cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault);
  return reinterpret_cast<Function*>(function);
}
#define DRIVER(name) driver_call<decltype(name)>(#name)
/// Writes through one mapping, and reads through another of the same memory.
void use_alias(int written) {
  constexpr size_t kBytes = 2 << 20;
  cudaFree(nullptr);
  const CUmemAllocationProp properties{CU_MEM_ALLOCATION_TYPE_PINNED, {}, {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
  const CUmemAccessDesc rights{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUmemGenericAllocationHandle handle;
  CUdeviceptr base;
  DRIVER(cuMemCreate)(&handle, kBytes, &properties, 0);
  DRIVER(cuMemAddressReserve)(&base, 2 * kBytes, 0, 0, 0);
  for (const CUdeviceptr address : {base, base + kBytes}) DRIVER(cuMemMap)(address, kBytes, 0, handle, 0);
  DRIVER(cuMemSetAccess)(base, 2 * kBytes, &rights, 1);
  run(written, Fill<int>{reinterpret_cast<int*>(base)});
  use(reinterpret_cast<int*>(base + kBytes));
}
/// The module that read the memory is gone when the copy comes.
void outlive_module() {
  const char* const ptx = R"(.version 8.0
.target sm_90
.address_size 64
.entry bump(.param .u64 p) { .reg .b64 a; ld.param.u64 a, [p]; red.global.add.u32 [a], 1; })";
  int* counter = fresh<int>(1);
  void* arguments[] = {&counter};
  CUmodule module;
  CUfunction function;
  DRIVER(cuModuleLoadData)(&module, ptx);
  DRIVER(cuModuleGetFunction)(&function, module, "bump");
  DRIVER(cuLaunchKernel)(function, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr);
  cudaDeviceSynchronize();
  DRIVER(cuModuleUnload)(module);
  download(counter, 1);
}
void use_heap(int index) {
  int** const block = fresh<int*>(1);
  run(1, Allocate{block});
  run(1, Follow{block, zeroed<int>(16), index});
}
void sum_into(float* total) { run(kCount, Sum{total}); }
void download_rows(float* rows, int width, int pitch) {
  run(8 * width, Rows{rows, width, pitch});
  download(rows, 8 * pitch);
}
void shade(bool asks) {
  Hit* const hits = fresh<Hit>();
  float* const colors = fresh<float>();
  run(kCount, Trace{hits});
  run(kCount, Shade{colors, copied_by_kernel(hits), asks});
  download(colors);
}
void use_managed(int written) {
  int* const keys = managed<int>();
  memset(keys, 0, written * sizeof(int));
  use(keys);
}
template <class T>
void add_to_parts(int step, bool clears) {
  T* const parts = fresh<T>();
  run(kCount / step, AddToPart<T>{parts, step, clears});
  cudaMemcpy2D(received, sizeof(T), parts, step * sizeof(T), sizeof(T), kCount / step, cudaMemcpyDeviceToHost);
}

const struct {
  const char* name;
  void (*run)();
} kCases[] = {
    {"device_copy", [] { use(copied(fresh<int>())); }},
    {"kernel_copy", [] { use(copied(copied_by_kernel(filled<int>(kCount - 1)))); }},
    {"array_copy", [] { use(through_array(filled<int>(kCount - 1))); }},
    {"fine_copies", [] { use(through_array(copied(copied_by_kernel(filled<int>(100)))), 100); }},
    {"graph", [] { use_in_graph(false); }},
    {"fine_graph", [] { use_in_graph(true); }},
    {"mapping", [] { use_alias(kCount - 1); }},
    {"fine_mapping", [] { use_alias(kCount); }},
    {"heap", [] { use_heap(1); }},
    {"fine_heap", [] { use_heap(0); }},
    {"unloaded_module", outlive_module},
    {"sum", [] { float* const total = fresh<float>(1); sum_into(total); download(total, 1); }},
    {"fine_scratch", [] { float* const total = fresh<float>(1); sum_into(total); cudaMemset(total, 0, 4); download(total, 1); }},

    {"final_result", [] { sum_into(fresh<float>(1)); }},
    {"fine_discarded", [] { float* const total = fresh<float>(1); sum_into(total); cudaFree(total); }},
    {"fine_unused_results", [] { float* const results = zeroed<float>(); run(kCount, Double{results, filled<float>(100)}); download(results, 100); }},

    {"half", [] { download(filled<int>(kCount / 2)); }},
    {"last_element", [] { download(filled<float>(kCount - 1)); }},
    {"last_byte", [] { download(filled<char>(kCount - 1)); }},
    {"last_element_copied", [] { download(copied_by_kernel(filled<int>(kCount - 1))); }},
    {"every_other", [] { download(filled<int>(kCount / 2, 2)); }},
    {"last_column", [] { download_rows(fresh<float>(8 * 64), 63, 64); }},
    {"last_columns", [] { download_rows(fresh<float>(8 * 100), 96, 100); }},
    {"no_else", [] { int* const some = fresh<int>(); run(kCount, Sometimes{some}); download(copied_by_kernel(some)); }},
    {"fine_lists", [] { int* const lists = fresh<int>(40 * 64); run(64, Lists{lists}); download(lists, 40 * 64); }},
    {"fine_padded_rows", [] { download_rows(fresh<float>(8 * 128), 100, 128); }},
    {"fine_pitch", [] { float* rows; size_t pitch; cudaMallocPitch(&rows, &pitch, 127 * 4, 8); download_rows(rows, 127, pitch / 4); }},
    {"fine_padding", [] { Padded* const all = fresh<Padded>(); run(kCount, SetPadded{all}); download(all); download(all, 1); download(copied(copied_by_kernel(all))); }},
    {"last_structure", [] { Padded* const all = fresh<Padded>(); run(kCount - 1, SetPadded{all}); download(all); }},
    {"fine_misses", [] { Hit* const hits = fresh<Hit>(); run(kCount, Trace{hits}); download(hits); download(copied_by_kernel(hits)); shade(true); }},
    {"field_of_miss", [] { shade(false); }},
    {"fine_bit_fields", [] { Fields* const all = fresh<Fields>(); run(kCount, SetFields{all}); run(kCount, ReadFlag{zeroed<int>(1), all}); download(all); download(all, 1); }},
    {"fine_small_atomics", [] { for (const int step : {1, 2, 4}) add_to_parts<unsigned char>(step, true), add_to_parts<short>(step, true); }},
    {"small_atomics", [] { add_to_parts<unsigned char>(1, false); }},

    {"managed_input", [] { use_managed(kCount - 1); }},
    {"fine_managed_zeros", [] { use_managed(kCount); }},
    {"managed_sum", [] { sum_into(managed<float>(1)); }},
    {"managed_output", [] { run(kCount, Double{managed<float>(), zeroed<float>()}); }},
    {"managed_between_launches", [] { int* const keys = managed<int>(); run(kCount / 2, Fill<int>{keys}); cudaDeviceSynchronize(); use(keys); }},
    {"managed_copy", [] { use(copied(managed<int>())); }},
    {"fine_managed_padding", [] { Padded* const all = managed<Padded>(); for (int i = 0; i < kCount; ++i) all[i].tag = i, all[i].value = all[i].count = 0; run(kCount, Copy<Padded>{managed<Padded>(), all}); }},
    {"fine_managed_bits", [] { for (int value = 0; value < 2; ++value) for (const int count : {1, kCount}) { Fields* const all = managed<Fields>(count); for (int i = 0; i < count; ++i) all[i].is_set = value; run(count, ReadFlag{zeroed<int>(1), all}); } }},
};

int main(int count, char** words) {
  for (const auto& each : kCases) {
    // The correct cases share one run.
    if (count < 2 || strncmp(each.name, words[1], strcmp(words[1], "fine_") == 0 ? 5 : 99) != 0) continue;
    each.run();
    const cudaError_t error = cudaDeviceSynchronize();
    printf("%s\n", cudaGetErrorName(error != cudaSuccess ? error : cudaGetLastError()));
  }
}
