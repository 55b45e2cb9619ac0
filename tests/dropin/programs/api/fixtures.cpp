#include "fixtures.h"

#include <unistd.h>

#include <chrono>
#include <cstring>

#define MUST(call) \
  if (const CUresult result = (call); result != CUDA_SUCCESS) see(#call, result)

namespace survey {

const char* const kPtx = R"(
.version 8.0
.target sm_90
.address_size 64
.visible .global .align 4 .u32 counter = 7;
.visible .const .align 4 .u32 table[4] = {1, 2, 3, 4};
.global .align 4 .u32 hidden = 9;
.visible .func helper() { ret; }
.visible .entry nothing() { ret; }
.visible .entry bounded() .maxntid 128, 1, 1 { ret; }
.visible .entry exact() .reqntid 32, 2, 1 { ret; }
.visible .entry paired() .explicitcluster .reqnctapercluster 2, 1, 1 { ret; }
.visible .entry clustered() .explicitcluster { ret; }
.visible .entry mixed(.param .u8 a, .param .u64 b, .param .align 4 .b8 c[12], .param .u16 d) { ret; }
.visible .entry store(.param .u64 at, .param .u32 number) {
  .reg .u64 a; .reg .u32 n;
  ld.param.u64 a, [at]; ld.param.u32 n, [number];
  st.global.u32 [a], n;
  ret;
}
.visible .entry tally(.param .u64 at, .param .u32 number) {
  .reg .u64 a; .reg .u32 n;
  ld.param.u64 a, [at]; ld.param.u32 n, [number];
  red.global.add.u32 [a], n;
  ret;
}
// Appends a decimal digit, to show the order in which launches ran.
.visible .entry append(.param .u64 at, .param .u32 number) {
  .reg .u64 a; .reg .u32 n, v;
  ld.param.u64 a, [at]; ld.param.u32 n, [number];
  ld.global.u32 v, [a]; mad.lo.u32 v, v, 10, n; st.global.u32 [a], v;
  ret;
}
.visible .entry tiled(.param .u64 at, .param .u32 number) {
  .shared .align 4 .u32 tile[1000];
  .reg .u64 a; .reg .u32 n, t;
  ld.param.u64 a, [at]; ld.param.u32 n, [number];
  mov.u32 t, tile; mad.lo.u32 t, n, 4, t;
  st.volatile.shared.u32 [t], n; bar.sync 0; ld.volatile.shared.u32 n, [tile];
  st.global.u32 [a], n;
  ret;
}
.visible .entry shape(.param .u64 at) {
  .reg .u64 a; .reg .u32 v; .reg .pred p;
  ld.param.u64 a, [at];
  mov.u32 v, %nctaid.x; st.global.u32 [a], v;
  mov.u32 v, %cluster_nctarank; st.global.u32 [a+4], v;
  mov.pred p, %is_explicit_cluster; selp.u32 v, 1, 0, p; st.global.u32 [a+8], v;
  mov.u32 v, %dynamic_smem_size; st.global.u32 [a+12], v;
  ret;
}
)";

CUcontext primary;

void enter() {
  MUST(cuInit(0));
  MUST(cuDevicePrimaryCtxRetain(&primary, 0));
  MUST(cuCtxSetCurrent(primary));
  NAME(primary);
}

std::string ptx_with(const std::string& body) { return ".version 8.0\n.target sm_90\n.address_size 64\n" + body; }

CUmodule load(const std::string& ptx) {
  CUmodule module{};
  MUST(cuModuleLoadData(&module, ptx.c_str()));
  return module;
}

CUfunction function(const char* name, CUmodule module) {
  if (module == nullptr) {
    static CUmodule common = load(kPtx);
    module = common;
  }
  CUfunction found{};
  MUST(cuModuleGetFunction(&found, module, name));
  give_name(name, address(found));
  return found;
}

CUdeviceptr zeros(const char* name, size_t size) {
  CUdeviceptr at = 0;
  MUST(cuMemAlloc(&at, size));
  MUST(cuMemsetD8(at, 0, size));
  MUST(cuCtxSynchronize());
  give_name(name, at, size);
  return at;
}

unsigned* pinned_zeros(const char* name, size_t size) {
  void* memory = nullptr;
  MUST(cuMemHostAlloc(&memory, size, CU_MEMHOSTALLOC_DEVICEMAP));
  if (memory == nullptr) memory = new char[size];
  give_name(name, address(memory), size);
  return static_cast<unsigned*>(std::memset(memory, 0, size));
}

CUstream new_stream(const char* name, unsigned flags) {
  CUstream stream{};
  MUST(cuStreamCreate(&stream, flags));
  give_name(name, address(stream));
  return stream;
}

CUevent new_event(const char* name, unsigned flags) {
  CUevent event{};
  MUST(cuEventCreate(&event, flags));
  give_name(name, address(event));
  return event;
}

namespace {

template <class T>
std::string contents(CUdeviceptr at, size_t count) {
  T values[256] = {};
  CUresult result = cuCtxSynchronize();
  if (result == CUDA_SUCCESS) result = cuMemcpyDtoH(values, at, count * sizeof(T));
  if (result != CUDA_SUCCESS) return show(result);
  std::string list = show(values[0]);
  for (size_t i = 1; i < count; ++i) list += ' ' + show(values[i]);
  return list;
}

}  // namespace

std::string words(CUdeviceptr at, size_t count) { return contents<unsigned>(at, count); }
std::string bytes(CUdeviceptr at, size_t count) { return contents<unsigned char>(at, count); }

unsigned char* ramp() {
  alignas(4096) static unsigned char values[65536];
  for (size_t i = 0; i < sizeof values; ++i) values[i] = static_cast<unsigned char>(i + 1);
  return values;
}

CUresult run(CUfunction kernel, CUdeviceptr at, unsigned number, CUstream stream) {
  void* arguments[] = {&at, &number};
  return cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, arguments, nullptr);
}

void count_call(void* counter) { ++*static_cast<int*>(counter); }

std::string outline(CUgraph graph) {
  CUgraphNode nodes[32] = {};
  CUgraphNode from[32] = {};
  CUgraphNode to[32] = {};
  size_t node_count = 32;
  size_t edge_count = 32;
  if (const CUresult result = cuGraphGetNodes(graph, nodes, &node_count); result != CUDA_SUCCESS) return show(result);
  cuGraphGetEdges(graph, from, to, sink, &edge_count);
  std::string text = "types";
  for (size_t i = 0; i < node_count; ++i) {
    CUgraphNodeType type{};
    cuGraphNodeGetType(nodes[i], &type);
    text += ' ' + show(type);
  }
  text += ", edges";
  for (size_t i = 0; i < node_count; ++i) {
    for (size_t j = 0; j < node_count; ++j) {
      for (size_t edge = 0; edge < edge_count; ++edge) {
        if (from[edge] == nodes[i] && to[edge] == nodes[j]) text += ' ' + show(i) + '>' + show(j);
      }
    }
  }
  return text;
}

CUresult launch_once(CUgraph graph) {
  CUgraphExec exec{};
  CUresult result = cuGraphInstantiate(&exec, graph, 0);
  if (result != CUDA_SUCCESS) return result;
  result = cuGraphLaunch(exec, nullptr);
  cuCtxSynchronize();
  cuGraphExecDestroy(exec);
  return result;
}

Hold::Hold(CUstream stream, int milliseconds) {
  static unsigned* const flag = pinned_zeros("flag");
  static unsigned holds = 0;
  const unsigned awaited = ++holds;
  MUST(cuStreamWaitValue32(stream, address(flag), awaited, CU_STREAM_WAIT_VALUE_GEQ));
  timer_ = std::thread([this, milliseconds, awaited] {
    const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(milliseconds);
    while (!released_ && std::chrono::steady_clock::now() < end) usleep(1000);
    expired_ = !released_;
    std::atomic_ref<unsigned>{*flag}.store(awaited);
  });
}

Hold::~Hold() {
  release();
  MUST(cuCtxSynchronize());
}

void Hold::release() {
  released_ = true;
  if (timer_.joinable()) timer_.join();
}

}  // namespace survey
