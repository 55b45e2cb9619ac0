// Races between streams, graph branches and the host, each beside its mended form.
// usage: streams SCENARIO [racy]. A scenario with no racy form ignores the second word.
// Also built with -G.
#include <cuda.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstring>
#include <cuda/atomic>
#include <map>
#include <string>
#include <thread>

#include "tests/dropin/programs/expect.cuh"

constexpr int kCount = 256;
constexpr size_t kBytes = kCount * sizeof(int);

static bool is_racy;
static cudaStream_t first, second;
static int *data, *result, *flag;

__constant__ int factor;
__device__ int total;
__managed__ int answer;

static __global__ void produce(int* to) { to[threadIdx.x] = 7; }
static __global__ void consume(const int* from, int* to) { to[threadIdx.x] = from[threadIdx.x]; }
static __global__ void fill_bytes(char* to, int stride) { to[threadIdx.x * stride] = 1; }
static __global__ void scale(int* to) { to[threadIdx.x] = factor; }
static __global__ void complain(int* error, int code) {
  if (threadIdx.x % 5 == 3) *error = code;
}
static __global__ void count() { atomicAdd(&total, 1); }
static __global__ void give_answer() { answer = 42; }
static __global__ void add_three(const int4* from, int* to) { *to = from->x + from->y + from->z; }

static __global__ void multiply(float* cell) {
  int* const bits = reinterpret_cast<int*>(cell);
  for (int seen = *bits, expected = ~seen; seen != expected;) {
    expected = seen;
    seen = atomicCAS(bits, expected, __float_as_int(__int_as_float(expected) * 2));
  }
}

static __global__ void stage(const int* from, int* to) {
  __shared__ int tile[kCount];
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4; cp.async.wait_all;" ::"r"(static_cast<unsigned>(
                   __cvta_generic_to_shared(tile + threadIdx.x))),
               "l"(from + threadIdx.x)
               : "memory");
  to[threadIdx.x] = tile[threadIdx.x];
}

static __global__ void publish(int* to, int* ready, bool releases) {
  *to = 7;
  cuda::atomic_ref<int, cuda::thread_scope_device> word(*ready);
  releases ? word.store(1, cuda::memory_order_release) : word.store(1, cuda::memory_order_relaxed);
}
static __global__ void subscribe(const int* from, int* to, int* ready) {
  while (cuda::atomic_ref<int, cuda::thread_scope_device>(*ready).load(cuda::memory_order_acquire) == 0) {
  }
  *to = *from;
}
static __global__ void publish_with_fence(int* to, volatile int* ready, bool fences) {
  *to = 7;
  if (fences) __threadfence_system();
  *ready = 1;
}
static __global__ void subscribe_with_fence(const int* from, int* to, volatile int* ready) {
  while (*ready == 0) {
  }
  __threadfence_system();
  *to = *from;
}
/// Block 0 sets the first flag, and block 1 waits for the second, which someone else sets in between.
static __global__ void send_and_receive(int* own, int* to, volatile int* flags, bool fences) {
  if (blockIdx.x == 0) {
    *own = 7;
    if (fences) __threadfence_system();
    flags[0] = 1;
    return;
  }
  while (flags[1] == 0) {
  }
  __threadfence_system();
  *to = *own;
}
static __global__ void pass_on(volatile int* flags) {
  while (flags[0] == 0) {
  }
  __threadfence_system();
  flags[1] = 1;
}
static __global__ void doze() {
  for (int i = 0; i < 50; ++i) __nanosleep(1'000'000);
}
static __global__ void raise_flag(volatile int* ready) { *ready = 1; }
static __global__ void await_flag(int* ready) {
  while (atomicAdd(ready, 0) == 0) {
  }
}

static cudaEvent_t event_in(cudaStream_t stream) {
  cudaEvent_t event = nullptr;
  EXPECT_OK(cudaEventCreate(&event));
  EXPECT_OK(cudaEventRecord(event, stream));
  return event;
}
static void join(cudaStream_t later, cudaStream_t earlier) { EXPECT_OK(cudaStreamWaitEvent(later, event_in(earlier))); }
static void join_unless_racy(cudaStream_t later, cudaStream_t earlier) {
  if (!is_racy) join(later, earlier);
}
static void wait_unless_racy(cudaStream_t stream) {
  if (!is_racy) EXPECT_OK(cudaStreamSynchronize(stream));
}

static int* pinned(size_t bytes = kBytes) {
  int* memory = nullptr;
  EXPECT_OK(cudaMallocHost(&memory, bytes));
  std::memset(memory, 0, bytes);
  return memory;
}
static void download(int* to, cudaStream_t stream, size_t bytes = kBytes) {
  EXPECT_OK(cudaMemcpyAsync(to, data, bytes, cudaMemcpyDeviceToHost, stream));
}
static int look_at(const volatile int* word) { return *word; }

static void run_captured(cudaStream_t origin) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  EXPECT_OK(cudaStreamEndCapture(origin, &graph));
  EXPECT_OK(cudaGraphInstantiate(&executable, graph));
  EXPECT_OK(cudaGraphLaunch(executable, first));
  // Launches of one executable graph take turns, in whichever streams.
  if (!is_racy) EXPECT_OK(cudaGraphLaunch(executable, second));
}

static void end_with_fault(int, siginfo_t* info, void*) { _exit(info->si_addr == reinterpret_cast<void*>(8) ? 0 : 3); }

static const std::map<std::string, void (*)()> kScenarios = {
    {"kernels",
     [] {
       produce<<<1, kCount, 0, first>>>(data);
       join_unless_racy(second, first);
       consume<<<1, kCount, 0, second>>>(data, result);
     }},
    {"early-event",
     [] {
       const cudaEvent_t early = event_in(first);
       produce<<<1, kCount, 0, first>>>(data);
       EXPECT_OK(cudaStreamWaitEvent(second, is_racy ? early : event_in(first)));
       consume<<<1, kCount, 0, second>>>(data, result);
     }},
    {"memset",
     [] {
       cudaStream_t stream = nullptr;
       EXPECT_OK(cudaStreamCreateWithFlags(&stream, is_racy ? cudaStreamNonBlocking : cudaStreamDefault));
       EXPECT_OK(cudaMemset(data, 0, kBytes));
       consume<<<1, kCount, 0, stream>>>(data, result);
     }},
    {"pageable-copy",
     [] {
       const int values[kCount] = {};
       EXPECT_OK(cudaMemcpy(data, values, kBytes, cudaMemcpyHostToDevice));
       consume<<<1, kCount, 0, first>>>(data, result);
     }},
    {"odd-tail",
     [] {
       fill_bytes<<<1, is_racy ? 102 : 101, 0, first>>>(reinterpret_cast<char*>(data), 1);
       EXPECT_OK(cudaMemsetAsync(reinterpret_cast<char*>(data) + 101, 0, 300, second));
     }},
    {"interleaved",
     [] {
       fill_bytes<<<1, kCount, 0, first>>>(reinterpret_cast<char*>(data), 3);
       fill_bytes<<<1, kCount, 0, second>>>(reinterpret_cast<char*>(data) + 1, is_racy ? 2 : 3);
     }},
    {"columns",
     [] {
       EXPECT_OK(cudaMemset2DAsync(data, 128, 0, is_racy ? 41 : 40, 8, first));
       EXPECT_OK(cudaMemcpy2DAsync(data + 10, 128, result, 88, 88, 8, cudaMemcpyDeviceToDevice, second));
     }},
    {"widened-load",
     [] {
       add_three<<<1, 1, 0, first>>>(reinterpret_cast<int4*>(data), result);
       produce<<<1, 1, 0, second>>>(data + (is_racy ? 2 : 3));
     }},
    {"async-copy",
     [] {
       stage<<<1, kCount, 0, first>>>(data, result);
       join_unless_racy(second, first);
       produce<<<1, kCount, 0, second>>>(data);
     }},
    {"constant",
     [] {
       scale<<<1, kCount, 0, first>>>(data);
       EXPECT_OK(cudaMemcpyToSymbolAsync(factor, pinned(), sizeof(int), 0, cudaMemcpyDefault, is_racy ? second : first));
     }},
    {"atomics",
     [] {
       for (cudaStream_t stream : {first, second}) {
         multiply<<<1, 1, 0, stream>>>(reinterpret_cast<float*>(data));
         count<<<1, 32, 0, stream>>>();
       }
       join_unless_racy(second, first);
       EXPECT_OK(cudaMemcpyFromSymbolAsync(pinned(), total, sizeof(int), 0, cudaMemcpyDefault, second));
     }},
    {"after-host-function",
     [] {
       EXPECT_OK(cudaLaunchHostFunc(first, [](void*) {}, nullptr));
       produce<<<1, kCount, 0, first>>>(data);
       join_unless_racy(second, first);
       consume<<<1, kCount, 0, second>>>(data, result);
     }},
    {"graph",
     [] {
       EXPECT_OK(cudaStreamBeginCapture(first, cudaStreamCaptureModeRelaxed));
       join(second, first);
       produce<<<1, kCount, 0, first>>>(data);
       join_unless_racy(second, first);
       consume<<<1, kCount, 0, second>>>(data, result);
       join(first, second);
       run_captured(first);
     }},
    {"early-use",
     [] {
       int* memory = nullptr;
       EXPECT_OK(cudaMallocAsync(&memory, kBytes, first));
       join_unless_racy(second, first);
       produce<<<1, kCount, 0, second>>>(memory);
     }},
    {"early-free",
     [] {
       int* memory = nullptr;
       EXPECT_OK(cudaMallocAsync(&memory, kBytes, first));
       join(second, first);
       produce<<<1, kCount, 0, second>>>(memory);
       EXPECT_OK(cudaFreeAsync(memory, is_racy ? first : second));
     }},
    {"free-by-host",
     [] {
       int* memory = nullptr;
       EXPECT_OK(cudaMallocAsync(&memory, kBytes, first));
       produce<<<1, kCount, 0, first>>>(memory);
       wait_unless_racy(first);
       EXPECT_OK(cudaFree(memory));
     }},
    {"stream-values",
     [] {
       const auto word = reinterpret_cast<CUdeviceptr>(flag);
       EXPECT_DRIVER(cuStreamWaitValue32(second, word, 1, CU_STREAM_WAIT_VALUE_EQ));
       consume<<<1, kCount, 0, second>>>(data, result);
       if (!is_racy) produce<<<1, kCount, 0, first>>>(data);
       EXPECT_DRIVER(cuStreamWriteValue32(first, word, 1, 0));
       if (is_racy) produce<<<1, kCount, 0, first>>>(data);
     }},
    {"producer-first",
     [] {
       publish<<<1, 1, 0, first>>>(data, flag, !is_racy);
       subscribe<<<1, 1, 0, second>>>(data, result, flag);
     }},
    {"error-flag",
     [] {
       complain<<<2, 64, 0, first>>>(flag, 1);
       complain<<<2, 64, 0, second>>>(flag, is_racy ? 2 : 1);
     }},
    {"consumer-first",
     [] {
       subscribe_with_fence<<<1, 1, 0, second>>>(data, result, flag);
       publish_with_fence<<<1, 1, 0, first>>>(data, flag, !is_racy);
     }},
    {"round-trip",
     [] {
       send_and_receive<<<2, 1, 0, first>>>(data, result, flag, !is_racy);
       pass_on<<<1, 1, 0, second>>>(flag);
     }},
    {"round-trip-by-host",
     [] {
       volatile int* flags = nullptr;
       EXPECT_OK(cudaMallocHost(&flags, 2 * sizeof(int)));
       flags[0] = flags[1] = 0;
       send_and_receive<<<2, 1, 0, first>>>(data, result, flags, !is_racy);
       while (flags[0] == 0) {
       }
       flags[1] = 1;
     }},
    {"signal-kernels",
     [] {
       produce<<<1, kCount, 0, first>>>(data);
       raise_flag<<<1, 1, 0, first>>>(flag);
       if (!is_racy) await_flag<<<1, 1, 0, second>>>(flag);
       consume<<<1, kCount, 0, second>>>(data, result);
     }},
    {"flag-by-copy",
     [] {
       int* const one = pinned();
       *one = 1;
       subscribe_with_fence<<<1, 1, 0, second>>>(data, result, flag);
       produce<<<1, kCount, 0, first>>>(data);
       EXPECT_OK(cudaMemcpyAsync(flag, one, sizeof(int), cudaMemcpyDefault, first));
     }},
    {"host-polls",
     [] {
       int* const shared = pinned();
       publish_with_fence<<<1, 1, 0, first>>>(shared + 1, shared, !is_racy);
       while (look_at(shared) == 0) std::this_thread::yield();
       EXPECT(look_at(shared + 1) == 7);
     }},
    {"kernel-polls",
     [] {
       int* const shared = pinned();
       subscribe_with_fence<<<1, 1, 0, second>>>(data, result, shared);
       produce<<<1, kCount, 0, first>>>(data);
       wait_unless_racy(first);
       *static_cast<volatile int*>(shared) = 1;
     }},
    {"early-read",
     [] {
       int* const copy = pinned();
       download(copy, first);
       wait_unless_racy(first);
       EXPECT(look_at(copy + 5) == 0);
     }},
    {"behind-slow-kernel",
     [] {
       int* const halves = pinned(2 * kBytes);
       doze<<<1, 1, 0, first>>>();
       download(halves, first);
       EXPECT(look_at(halves + (is_racy ? 5 : kCount)) == 0);
     }},
    {"filled-behind-gate",
     [] {
       int *const staging = pinned(), *const gate = pinned();
       EXPECT_DRIVER(cuStreamWaitValue32(first, reinterpret_cast<CUdeviceptr>(gate), 1, CU_STREAM_WAIT_VALUE_EQ));
       EXPECT_OK(cudaMemcpyAsync(data, staging, kBytes, cudaMemcpyHostToDevice, first));
       staging[5] = 1;
       __atomic_store_n(gate, 1, __ATOMIC_RELEASE);
     }},
    {"early-refill",
     [] {
       int* const staging = pinned();
       EXPECT_OK(cudaMemcpyAsync(data, staging, kBytes, cudaMemcpyHostToDevice, first));
       const cudaEvent_t copied = event_in(first);
       EXPECT(look_at(staging) == 0);
       while (!is_racy && cudaEventQuery(copied) != cudaSuccess) std::this_thread::yield();
       std::memset(staging, 1, kBytes);
     }},
    {"managed",
     [] {
       int* managed = nullptr;
       EXPECT_OK(cudaMallocManaged(&managed, 2 * kBytes));
       std::memset(managed, 0, 2 * kBytes);
       produce<<<1, kCount>>>(managed + kCount);
       // The host and the kernel share a page.
       for (int i = 0; i < kCount; ++i) managed[i] = i;
       wait_unless_racy(nullptr);
       EXPECT(look_at(managed + kCount) == 7 && managed[9] == 9);
     }},
    {"managed-variable",
     [] {
       give_answer<<<1, 1>>>();
       wait_unless_racy(nullptr);
       EXPECT(answer == 42);
     }},
    {"registered",
     [] {
       constexpr int kWords = 4096;
       int on_stack[kWords] = {};
       EXPECT_OK(cudaHostRegister(on_stack, sizeof on_stack, cudaHostRegisterDefault));
       EXPECT_OK(cudaMemsetAsync(on_stack, 0, sizeof on_stack, first));
       wait_unless_racy(first);
       for (const int& word : on_stack) EXPECT(look_at(&word) == 0);
       EXPECT_OK(cudaHostUnregister(on_stack));
     }},
    {"host-function",
     [] {
       int* const copy = pinned();
       download(copy, first);
       const cudaHostFn_t check = [](void* words) { EXPECT(look_at(static_cast<int*>(words)) == 0); };
       EXPECT_OK(cudaLaunchHostFunc(is_racy ? second : first, check, copy));
       EXPECT_OK(cudaStreamSynchronize(second));
     }},
    {"callback-signals",
     [] {
       static std::atomic<bool> is_done;
       int* const copy = pinned();
       download(copy, first);
       EXPECT_OK(cudaLaunchHostFunc(first, [](void*) { is_done = true; }, nullptr));
       while (!is_done) std::this_thread::yield();
       EXPECT(look_at(copy) == 0);
     }},
    {"system-calls",
     [] {
       int* const halves = pinned(2 * kBytes);
       int ends[2];
       EXPECT(pipe(ends) == 0);
       download(halves, first);
       EXPECT(write(ends[1], halves + (is_racy ? 0 : kCount), kBytes) == kBytes);
       EXPECT(read(ends[0], halves + kCount, kBytes) == kBytes);
     }},
    {"fork",
     [] {
       int* const copy = pinned();
       download(copy, first);
       if (fork() == 0) _exit(look_at(copy));
       int status = -1;
       EXPECT(wait(&status) > 0 && status == 0);
     }},
    {"blocked-signals",
     [] {
       int* const halves = pinned(2 * kBytes);
       sigset_t all;
       sigfillset(&all);
       download(halves, first);
       std::thread([&] {
         pthread_sigmask(SIG_BLOCK, &all, nullptr);
         EXPECT(look_at(halves + kCount) == 0);
       }).join();
     }},
    {"signals-blocked-early",
     [] {
       int* const halves = pinned(2 * kBytes);
       sigset_t all;
       sigfillset(&all);
       pthread_sigmask(SIG_BLOCK, &all, nullptr);
       download(halves, first);
       EXPECT(look_at(halves + kCount) == 0);
     }},
    {"own-handler",
     [] {
       int* const halves = pinned(2 * kBytes);
       download(halves, first);
       struct sigaction action{};
       action.sa_sigaction = end_with_fault;
       action.sa_flags = SA_SIGINFO;
       EXPECT(sigaction(SIGSEGV, &action, nullptr) == 0);
       EXPECT(look_at(halves + (is_racy ? 0 : kCount)) == 0);
       look_at(reinterpret_cast<int*>(8));
       std::abort();
     }},
    {"crash",
     [] {
       download(pinned(), first);
       look_at(static_cast<int*>(mmap(nullptr, kBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)));
     }},
    {"two-devices",
     [] {
       int* remote = nullptr;
       produce<<<1, kCount>>>(data);
       EXPECT_OK(cudaSetDevice(1));
       EXPECT_OK(cudaMalloc(&remote, kBytes));
       EXPECT_OK(is_racy ? cudaMemcpyPeerAsync(remote, 1, data, 0, kBytes) : cudaMemcpyPeer(remote, 1, data, 0, kBytes));
     }},
};

int main(int count, char** words) {
  is_racy = count > 2;
  for (cudaStream_t* stream : {&first, &second}) EXPECT_OK(cudaStreamCreateWithFlags(stream, cudaStreamNonBlocking));
  for (int** buffer : {&data, &result, &flag}) {
    EXPECT_OK(cudaMalloc(buffer, kBytes));
    EXPECT_OK(cudaMemset(*buffer, 0, kBytes));
  }
  EXPECT_OK(cudaDeviceSynchronize());
  kScenarios.at(words[1])();
  EXPECT_OK(cudaDeviceSynchronize());
}
