// Which calls wait for a busy stream, and which order the blocking streams when they are made in the legacy one.
// With no argument it prints what it finds, which on a GPU is blocking.txt. Given that file, it checks against it.
#include <cuda.h>

#include <atomic>
#include <chrono>
#include <fstream>
#include <functional>
#include <set>
#include <string>
#include <thread>

#include "tests/dropin/programs/expect.cuh"

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Action = std::function<void(cudaStream_t)>;

extern "C" cudaError_t cudaMemset_ptds(void*, int, size_t);
extern "C" cudaError_t cudaMemcpy_ptds(void*, const void*, size_t, cudaMemcpyKind);

constexpr size_t kBytes = 1024;
constexpr size_t kGranule = 2 << 20;

static __device__ int variable;
static __global__ void nothing() {}

static std::set<std::string> recorded;
static int differences = 0;

/// Holds up a stream until it goes out of scope, or until its patience ends.
class Gate {
 public:
  Gate(cudaStream_t stream, Clock::duration patience) : deadline_(Clock::now() + patience) {
    EXPECT_OK(cudaLaunchHostFunc(stream, [](void* gate) { static_cast<Gate*>(gate)->hold(); }, this));
  }
  ~Gate() {
    is_released_ = true;
    EXPECT_OK(cudaDeviceSynchronize());
  }
  bool has_opened() const { return has_opened_; }

 private:
  void hold() {
    while (!is_released_ && Clock::now() < deadline_) std::this_thread::sleep_for(100us);
    has_opened_ = true;
  }

  Clock::time_point deadline_;
  std::atomic<bool> is_released_ = false, has_opened_ = false;
};

static cudaStream_t new_stream(unsigned flags) {
  cudaStream_t stream = nullptr;
  EXPECT_OK(cudaStreamCreateWithFlags(&stream, flags));
  return stream;
}

/// A call that should return has all the time it needs, so a slow machine changes no answer.
static void ask(const std::string& question, cudaStream_t held, const std::function<void()>& call) {
  const Clock::duration patience = recorded.empty() ? 100ms : recorded.count(question + ": no") != 0 ? 10s : 10ms;
  const Gate gate(held, patience);
  call();
  const std::string answer = question + (gate.has_opened() ? ": yes" : ": no");
  if (recorded.count(answer) != 0) return;
  std::puts(answer.c_str());
  ++differences;
}

/// `prepare` makes what the call destroys. The call is made once beforehand, since a GPU loads code on first use.
static void survey(
    const std::string& name, cudaStream_t own, const Action& call, const std::function<void()>& prepare = [] {}) {
  static const cudaStream_t unrelated = new_stream(cudaStreamNonBlocking);
  static const cudaStream_t first = new_stream(cudaStreamDefault), second = new_stream(cudaStreamDefault);
  prepare();
  call(own);
  EXPECT_OK(cudaDeviceSynchronize());
  prepare();
  ask(name + " waits for its stream", own, [&] { call(own); });
  prepare();
  ask(name + " waits for an unrelated stream", unrelated, [&] { call(own); });
  if (own != cudaStreamLegacy) return;
  prepare();
  ask(name + " orders blocking streams", first, [&] {
    call(own);
    nothing<<<1, 1, 0, second>>>();
    EXPECT_OK(cudaStreamSynchronize(second));
  });
}

static void survey_copies() {
  static char pageable[2][kBytes], registered[2][kBytes];
  char *device = nullptr, *pinned = nullptr;
  EXPECT_OK(cudaMalloc(&device, 2 * kBytes));
  EXPECT_OK(cudaMallocHost(&pinned, 2 * kBytes));
  EXPECT_OK(cudaHostRegister(registered, sizeof registered, 0));
  const std::pair<std::string, char*> kinds[] = {
      {"device", device}, {"pinned", pinned}, {"registered", registered[0]}, {"pageable", pageable[0]}};
  const std::pair<std::string, cudaMemcpySrcAccessOrder> orders[] = {{"stream", cudaMemcpySrcAccessOrderStream},
                                                                     {"call", cudaMemcpySrcAccessOrderDuringApiCall},
                                                                     {"any", cudaMemcpySrcAccessOrderAny}};
  const cudaStream_t stream = new_stream(cudaStreamNonBlocking);
  for (const auto& source : kinds) {
    for (const auto& destination : kinds) {
      const void* from = source.second;
      void* to = destination.second + kBytes;
      const std::string way = " from " + source.first + " to " + destination.first;
      survey("cudaMemcpy" + way, cudaStreamLegacy,
             [&](auto) { EXPECT_OK(cudaMemcpy(to, from, kBytes, cudaMemcpyDefault)); });
      survey("per-thread cudaMemcpy" + way, cudaStreamPerThread,
             [&](auto) { EXPECT_OK(cudaMemcpy_ptds(to, from, kBytes, cudaMemcpyDefault)); });
      survey("cudaMemcpyAsync" + way, stream,
             [&](auto s) { EXPECT_OK(cudaMemcpyAsync(to, from, kBytes, cudaMemcpyDefault, s)); });
      survey("cudaMemcpy2DAsync" + way, stream,
             [&](auto s) { EXPECT_OK(cudaMemcpy2DAsync(to, 64, from, 64, 32, 4, cudaMemcpyDefault, s)); });
      for (const auto& order : orders) {
        survey("cudaMemcpyBatchAsync in " + order.first + " order" + way, stream, [&](auto s) {
          cudaMemcpyAttributes how = {};
          how.srcAccessOrder = order.second;
          size_t size = kBytes, first = 0;
          EXPECT_OK(cudaMemcpyBatchAsync(&to, &from, &size, 1, &how, &first, 1, s));
        });
      }
    }
  }
  survey("cudaMemcpyAsync from pinned to pinned, called device to device", stream,
         [&](auto s) { EXPECT_OK(cudaMemcpyAsync(pinned + kBytes, pinned, kBytes, cudaMemcpyDeviceToDevice, s)); });
  survey("cudaMemcpyAsync from pinned to pinned, called host to device", stream,
         [&](auto s) { EXPECT_OK(cudaMemcpyAsync(pinned + kBytes, pinned, kBytes, cudaMemcpyHostToDevice, s)); });
  survey("an empty cudaMemcpy", cudaStreamLegacy,
         [&](auto) { EXPECT_OK(cudaMemcpy(pinned, device, 0, cudaMemcpyDefault)); });
  survey("cudaMemcpyPeer", cudaStreamLegacy,
         [&](auto) { EXPECT_OK(cudaMemcpyPeer(device, 0, device + kBytes, 0, kBytes)); });
  survey("cudaMemcpyToSymbol", cudaStreamLegacy, [&](auto) { EXPECT_OK(cudaMemcpyToSymbol(variable, pageable, 4)); });
  for (const auto& kind : {kinds[0], kinds[1]}) {
    survey("cudaMemset of " + kind.first, cudaStreamLegacy,
           [&](auto) { EXPECT_OK(cudaMemset(kind.second, 0, kBytes)); });
    survey("per-thread cudaMemset of " + kind.first, cudaStreamPerThread,
           [&](auto) { EXPECT_OK(cudaMemset_ptds(kind.second, 0, kBytes)); });
    survey("cudaMemsetAsync of " + kind.first, cudaStreamLegacy,
           [&](auto s) { EXPECT_OK(cudaMemsetAsync(kind.second, 0, kBytes, s)); });
  }

  char* synchronous = nullptr;
  const unsigned on = 1;
  EXPECT_OK(cudaMalloc(&synchronous, 4 * kGranule));
  EXPECT_DRIVER(cuPointerSetAttribute(&on, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, CUdeviceptr(synchronous)));
  const auto copy = [&](void* to, void* from) { EXPECT_OK(cudaMemcpy(to, from, kBytes, cudaMemcpyDefault)); };
  survey("cudaMemcpy to SYNC_MEMOPS memory", cudaStreamLegacy, [&](auto) { copy(synchronous, device); });
  survey("cudaMemcpy from SYNC_MEMOPS memory", cudaStreamLegacy, [&](auto) { copy(device, synchronous); });
  survey("cudaMemset of SYNC_MEMOPS memory", cudaStreamLegacy,
         [&](auto) { EXPECT_OK(cudaMemset(synchronous, 0, kBytes)); });
  EXPECT_DRIVER(cuCtxSetFlags(CU_CTX_SYNC_MEMOPS));
  survey("cudaMemcpy in a SYNC_MEMOPS context", cudaStreamLegacy, [&](auto) { copy(device, device + kBytes); });
  survey("cudaMemset in a SYNC_MEMOPS context", cudaStreamLegacy,
         [&](auto) { EXPECT_OK(cudaMemset(device, 0, kBytes)); });
  EXPECT_DRIVER(cuCtxSetFlags(0));
}

static void survey_work() {
  const cudaStream_t legacy = cudaStreamLegacy;
  cudaEvent_t complete = nullptr, unrecorded = nullptr, spare = nullptr;
  for (cudaEvent_t* event : {&complete, &unrecorded, &spare}) EXPECT_OK(cudaEventCreate(event));
  EXPECT_OK(cudaEventRecord(complete));
  survey("a launch", legacy, [](auto s) { nothing<<<1, 1, 0, s>>>(); });
  survey("cudaEventRecord", legacy, [&](auto s) { EXPECT_OK(cudaEventRecord(spare, s)); });
  survey("a wait for a complete event", legacy, [&](auto s) { EXPECT_OK(cudaStreamWaitEvent(s, complete)); });
  survey("a wait for an unrecorded event", legacy, [&](auto s) { EXPECT_OK(cudaStreamWaitEvent(s, unrecorded)); });
  survey("cudaStreamSynchronize", legacy, [](auto s) { EXPECT_OK(cudaStreamSynchronize(s)); });
  survey("cudaStreamQuery", legacy, [](auto s) { cudaStreamQuery(s); });

  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  EXPECT_OK(cudaGraphCreate(&graph, 0));
  EXPECT_OK(cudaGraphInstantiate(&executable, graph));
  survey("an empty graph", legacy, [&](auto s) { EXPECT_OK(cudaGraphLaunch(executable, s)); });
  survey("cudaGraphUpload", legacy, [&](auto s) { EXPECT_OK(cudaGraphUpload(executable, s)); });

  const cudaStream_t blocking = new_stream(cudaStreamDefault);
  const auto finish = [](cudaStream_t stream) {
    while (cudaStreamQuery(stream) == cudaErrorNotReady) std::this_thread::yield();
  };
  ask("an idle blocking stream's synchronization waits for the legacy stream", legacy,
      [&] { EXPECT_OK(cudaStreamSynchronize(blocking)); });
  ask("an idle blocking stream's query waits for the legacy stream", legacy, [&] { finish(blocking); });
  ask("the legacy stream's synchronization waits for a blocking stream", blocking,
      [&] { EXPECT_OK(cudaStreamSynchronize(legacy)); });
  ask("the legacy stream's query waits for a blocking stream", blocking, [&] { finish(legacy); });
  ask("the legacy stream's synchronization waits for the per-thread stream", cudaStreamPerThread,
      [&] { EXPECT_OK(cudaStreamSynchronize(legacy)); });
  ask("a blocking stream's wait for a complete event waits for the legacy stream", legacy, [&] {
    EXPECT_OK(cudaStreamWaitEvent(blocking, complete));
    EXPECT_OK(cudaStreamSynchronize(blocking));
  });
  ask("a blocking stream's event waits for the legacy stream", legacy, [&] {
    EXPECT_OK(cudaEventRecord(spare, blocking));
    EXPECT_OK(cudaEventSynchronize(spare));
  });
}

static void survey_lifetimes() {
  const cudaStream_t legacy = cudaStreamLegacy;
  void* memory = nullptr;
  const auto allocate = [&] { EXPECT_OK(cudaMalloc(&memory, kBytes)); };
  const auto allocate_in_pool = [&] {
    EXPECT_OK(cudaMallocAsync(&memory, kBytes, legacy));
    EXPECT_OK(cudaDeviceSynchronize());
  };
  survey("cudaMalloc", legacy, [&](auto) { allocate(); });
  survey("cudaFree", legacy, [&](auto) { EXPECT_OK(cudaFree(memory)); }, allocate);
  survey("cudaFree of null", legacy, [&](auto) { EXPECT_OK(cudaFree(nullptr)); });
  survey("cudaMallocAsync", legacy, [&](auto s) { EXPECT_OK(cudaMallocAsync(&memory, kBytes, s)); });
  survey("cudaFreeAsync", legacy, [&](auto s) { EXPECT_OK(cudaFreeAsync(memory, s)); }, allocate_in_pool);
  survey("cudaFree of a pool's memory", legacy, [&](auto) { EXPECT_OK(cudaFree(memory)); }, allocate_in_pool);
  const auto pin = [&] { EXPECT_OK(cudaMallocHost(&memory, kBytes)); };
  survey("cudaMallocHost", legacy, [&](auto) { pin(); });
  survey("cudaFreeHost", legacy, [&](auto) { EXPECT_OK(cudaFreeHost(memory)); }, pin);
  survey(
      "cudaHostUnregister", legacy, [&](auto) { EXPECT_OK(cudaHostUnregister(memory)); },
      [&] { EXPECT_OK(cudaHostRegister(memory = std::malloc(kGranule), kGranule, 0)); });
  cudaIpcMemHandle_t shared;
  survey("cudaIpcGetMemHandle", legacy, [&](auto) { EXPECT_OK(cudaIpcGetMemHandle(&shared, memory)); }, allocate);

  cudaResourceDesc resource = {};
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<int>();
  const auto make_array = [&] {
    EXPECT_OK(cudaMallocArray(&resource.res.array.array, &format, 16, 16, cudaArraySurfaceLoadStore));
  };
  survey("cudaFreeArray", legacy, [&](auto) { EXPECT_OK(cudaFreeArray(resource.res.array.array)); }, make_array);
  make_array();
  const cudaTextureDesc sampler = {};
  unsigned long long object = 0;
  survey(
      "cudaDestroyTextureObject", legacy, [&](auto) { EXPECT_OK(cudaDestroyTextureObject(object)); },
      [&] { EXPECT_OK(cudaCreateTextureObject(&object, &resource, &sampler, nullptr)); });
  survey(
      "cudaDestroySurfaceObject", legacy, [&](auto) { EXPECT_OK(cudaDestroySurfaceObject(object)); },
      [&] { EXPECT_OK(cudaCreateSurfaceObject(&object, &resource)); });

  constexpr char kPtx[] = ".version 8.0\n.target sm_90\n.address_size 64\n.entry k() { ret; }";
  CUmodule module = nullptr;
  CUlibrary library = nullptr;
  survey(
      "cuModuleUnload", legacy, [&](auto) { EXPECT_DRIVER(cuModuleUnload(module)); },
      [&] { EXPECT_DRIVER(cuModuleLoadData(&module, kPtx)); });
  survey(
      "cuLibraryUnload", legacy, [&](auto) { EXPECT_DRIVER(cuLibraryUnload(library)); },
      [&] {
        EXPECT_DRIVER(cuLibraryLoadData(&library, kPtx, nullptr, nullptr, 0, nullptr, nullptr, 0));
        EXPECT_DRIVER(cuLibraryGetModule(&module, library));
      });

  CUmemAllocationProp properties = {};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  const CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUdeviceptr range = 0;
  CUmemGenericAllocationHandle physical = 0;
  const auto map = [&] {
    EXPECT_DRIVER(cuMemAddressReserve(&range, kGranule, 0, 0, 0));
    EXPECT_DRIVER(cuMemCreate(&physical, kGranule, &properties, 0));
    EXPECT_DRIVER(cuMemMap(range, kGranule, 0, physical, 0));
    EXPECT_DRIVER(cuMemSetAccess(range, kGranule, &access, 1));
  };
  survey("mapping memory", legacy, [&](auto) { map(); });
  survey("cuMemUnmap", legacy, [&](auto) { EXPECT_DRIVER(cuMemUnmap(range, kGranule)); }, map);
  size_t stack = 1024;
  survey("raising the stack's limit", legacy,
         [&](auto) { EXPECT_OK(cudaDeviceSetLimit(cudaLimitStackSize, stack += 256)); });
}

int main(int count, char** words) {
  if (count > 1) {
    std::ifstream file(words[1]);
    for (std::string line; std::getline(file, line);) recorded.insert(line);
    EXPECT(!recorded.empty());
  }
  survey_copies();
  survey_work();
  survey_lifetimes();
  return recorded.empty() || differences == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
