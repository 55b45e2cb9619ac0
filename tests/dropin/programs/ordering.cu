// Random programs of streams, events, host functions, copies and graphs, against a model of the documented order.
// Gates hold streams up, and open one by one. Work behind a closed gate must wait, and all other work must finish.
// usage: ordering [PROGRAMS [serialized]]. A GPU completes the records of an interprocess event in turn, so it passes
// only with `serialized`, which lets unordered work wait. Without that event, an H200 passes in full.
#include <cuda.h>

#include <algorithm>
#include <array>
#include <bitset>
#include <chrono>
#include <functional>
#include <numeric>
#include <optional>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "tests/dropin/programs/expect.cuh"
#include "tests/dropin/programs/follow.cuh"

constexpr int kCalls = 24;
constexpr int kEvents = 3;
constexpr int kMostFlags = 3 * kCalls;
enum Stream { kLegacy, kPerThread, kBlocking, kOtherBlocking, kNonBlocking, kOtherNonBlocking, kStreams };

/// Work sets its flag when it runs, and the host sets that of a gate to open it.
using Flags = std::bitset<kMostFlags>;

/// Knows the flags that must be set before each stream and each event is complete.
class Model {
 public:
  /// Adds work to the stream, and returns what it follows.
  Flags& enter(int stream) {
    for (int other = 0; other < kNonBlocking && stream < kNonBlocking; ++other) {
      if (stream == kLegacy || other == kLegacy) streams[stream] |= streams[other];
    }
    return streams[stream];
  }
  /// An event in a blocking stream follows the legacy stream, though on a GPU the stream itself need not.
  void record(int event, int stream) {
    events[event] = stream == kLegacy ? enter(stream) : streams[stream];
    if (stream < kNonBlocking) *events[event] |= streams[kLegacy];
  }
  /// It takes the latest record, so later ones do not matter.
  void wait(int stream, int event) {
    if (events[event]) (stream == kLegacy ? enter(stream) : streams[stream]) |= *events[event];
  }

  std::array<Flags, kStreams> streams;
  std::array<std::optional<Flags>, kEvents> events;
};

/// In pinned memory.
struct Board {
  volatile unsigned flags[kMostFlags];
  /// The flags as a kernel or a host function found them.
  volatile unsigned seen[kMostFlags][kMostFlags];
};

static Board* board;
static unsigned* device_one;
static std::array<cudaStream_t, kStreams> streams = {cudaStreamLegacy, cudaStreamPerThread};
static bool may_serialize = false;

static __host__ __device__ void look_and_set(Board* shared, size_t flag) {
  for (int other = 0; other < kMostFlags; ++other) shared->seen[flag][other] = shared->flags[other];
  shared->flags[flag] = 1;
}
static __global__ void look_and_set_kernel(Board* shared, size_t flag) { look_and_set(shared, flag); }

template <class Condition>
static bool comes_true(const Condition& condition) {
  // Only a failure takes this long.
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(20);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::microseconds(50));
  }
  return true;
}

class Program {
 public:
  explicit Program(unsigned seed) : seed_(seed), random_(seed) {
    const unsigned flags[kEvents] = {cudaEventDefault, cudaEventDisableTiming,
                                     cudaEventDisableTiming | cudaEventInterprocess};
    for (int i = 0; i < kEvents; ++i) EXPECT_OK(cudaEventCreateWithFlags(&events_[i], flags[i]));
    for (int i = 0; i < kCalls; ++i) add_call(below(kStreams));
  }
  ~Program() {
    for (cudaEvent_t event : events_) EXPECT_OK(cudaEventDestroy(event));
    for (cudaGraphExec_t graph : graphs_) EXPECT_OK(cudaGraphExecDestroy(graph));
  }

  void run() {
    for (volatile unsigned& flag : board->flags) flag = 0;
    for (const auto& call : calls_) call();
    std::shuffle(gates_.begin(), gates_.end(), random_);
    for (const size_t gate : gates_) {
      check_progress();
      note("\nopen", gate);
      closed_.reset(gate);
      board->flags[gate] = 1;
    }
    check_progress();
    EXPECT_OK(cudaDeviceSynchronize());
    for (const Work& work : work_) {
      for (int flag = 0; flag < kMostFlags && work.looks; ++flag)
        check(!work.follows[flag] || board->seen[work.flag][flag] != 0, "too early: work", work.flag);
    }
  }

 private:
  enum Kind { kKernel, kHostFunction, kCopy, kMemset, kKinds };
  struct Work {
    size_t flag;
    Flags follows;
    bool looks;
  };

  int below(int count) { return static_cast<int>(random_() % count); }

  void note(const char* what, size_t number) { listing_ += std::string(" ") + what + " " + std::to_string(number); }

  void check(bool holds, const char* otherwise, size_t number) const {
    if (holds) return;
    std::fprintf(stderr, "program %u:%s\n%s %zu\n", seed_, listing_.c_str(), otherwise, number);
    std::_Exit(EXIT_FAILURE);
  }

  /// Returns what puts it in a stream, and adds its flag to `order`.
  std::function<void(cudaStream_t)> new_work(Flags& order) {
    const int kind = below(kKinds);
    const size_t flag = next_flag_++;
    work_.push_back({flag, order, kind <= kHostFunction});
    order.set(flag);
    note(std::array{"kernel", "host function", "copy", "memset"}[kind], flag);
    return [=](cudaStream_t stream) {
      void* const to = const_cast<unsigned*>(&board->flags[flag]);
      const cudaHostFn_t function = [](void* own) { look_and_set(board, reinterpret_cast<size_t>(own)); };
      if (kind == kKernel) look_and_set_kernel<<<1, 1, 0, stream>>>(board, flag);
      if (kind == kHostFunction) EXPECT_OK(cudaLaunchHostFunc(stream, function, reinterpret_cast<void*>(flag)));
      if (kind == kCopy) EXPECT_OK(cudaMemcpyAsync(to, device_one, sizeof *device_one, cudaMemcpyDefault, stream));
      if (kind == kMemset) EXPECT_OK(cudaMemsetAsync(to, 1, sizeof *device_one, stream));
    };
  }

  void add_gate(int stream) {
    const size_t flag = gates_.emplace_back(next_flag_++);
    note("gate", flag);
    closed_.set(flag);
    model_.enter(stream).set(flag);
    calls_.push_back([=] {
      const auto address = reinterpret_cast<CUdeviceptr>(&board->flags[flag]);
      EXPECT_DRIVER(cuStreamWaitValue32(streams[stream], address, 1, CU_STREAM_WAIT_VALUE_EQ));
    });
  }

  /// Two branches that join. One may wait for an event from outside the graph, and the other may record another.
  void add_graph(int stream) {
    const cudaStream_t left = streams[kNonBlocking], right = streams[kOtherNonBlocking];
    Flags& order = model_.enter(stream);
    Flags right_order = order;
    const int awaited = below(2), recorded = 1 - awaited;  // Graphs do not take the interprocess event.
    EXPECT_OK(cudaStreamBeginCapture(left, cudaStreamCaptureModeRelaxed));
    follow(right, left);
    if (below(2) == 0) {
      EXPECT_OK(cudaStreamWaitEvent(left, events_[awaited], cudaEventWaitExternal));
      note("wait", awaited);
      order |= model_.events[awaited].value_or(Flags());
    }
    new_work(order)(left);
    new_work(right_order)(right);
    if (below(2) == 0) {
      EXPECT_OK(cudaEventRecordWithFlags(events_[recorded], right, cudaEventRecordExternal));
      note("record", recorded);
      model_.events[recorded] = right_order;
    }
    follow(left, right);
    new_work(order |= right_order)(left);

    cudaGraph_t graph = nullptr;
    EXPECT_OK(cudaStreamEndCapture(left, &graph));
    EXPECT_OK(cudaGraphInstantiate(&graphs_.emplace_back(), graph));
    EXPECT_OK(cudaGraphDestroy(graph));
    calls_.push_back(
        [stream, executable = graphs_.back()] { EXPECT_OK(cudaGraphLaunch(executable, streams[stream])); });
  }

  void add_call(int stream) {
    const int choice = below(12), event = below(kEvents);
    note("\nstream", stream);
    if (choice < 2) {
      add_gate(stream);
    } else if (choice < 5) {
      note("record", event);
      model_.record(event, stream);
      calls_.push_back([=] { EXPECT_OK(cudaEventRecord(events_[event], streams[stream])); });
    } else if (choice < 8) {
      note("wait", event);
      model_.wait(stream, event);
      calls_.push_back([=] { EXPECT_OK(cudaStreamWaitEvent(streams[stream], events_[event])); });
    } else if (choice < 9) {
      add_graph(stream);
    } else {
      calls_.push_back([stream, add = new_work(model_.enter(stream))] { add(streams[stream]); });
    }
  }

  bool is_held(const Flags& follows) const { return (follows & closed_).any(); }

  void check_progress() const {
    if (may_serialize && closed_.any()) {
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    } else {
      check_free_work_finishes();
    }
    for (const Work& work : work_)
      check(!is_held(work.follows) || board->flags[work.flag] == 0, "too early: work", work.flag);
    for (int i = 0; i < kEvents; ++i) {
      if (is_held(model_.events[i].value_or(Flags())))
        check(cudaEventQuery(events_[i]) == cudaErrorNotReady, "too early: event", i);
    }
    for (int i = 0; i < kStreams; ++i) {
      if (is_held(model_.streams[i])) check(cudaStreamQuery(streams[i]) == cudaErrorNotReady, "too early: stream", i);
    }
  }

  void check_free_work_finishes() const {
    for (const Work& work : work_) {
      if (!is_held(work.follows))
        check(comes_true([&] { return board->flags[work.flag] != 0; }), "held up: work", work.flag);
    }
    for (int i = 0; i < kEvents; ++i) {
      if (!is_held(model_.events[i].value_or(Flags())))
        check(comes_true([&] { return cudaEventQuery(events_[i]) == cudaSuccess; }), "held up: event", i);
    }
  }

  unsigned seed_;
  std::mt19937 random_;
  std::string listing_;
  Model model_;
  std::array<cudaEvent_t, kEvents> events_ = {};
  std::vector<cudaGraphExec_t> graphs_;
  std::vector<std::function<void()>> calls_;
  std::vector<Work> work_;
  std::vector<size_t> gates_;
  Flags closed_;
  size_t next_flag_ = 0;
};

int main(int count, char** words) {
  const unsigned programs = count > 1 ? std::atoi(words[1]) : 200;
  may_serialize = count > 2;
  for (int i = kBlocking; i < kStreams; ++i)
    EXPECT_OK(cudaStreamCreateWithFlags(&streams[i], i < kNonBlocking ? cudaStreamDefault : cudaStreamNonBlocking));
  EXPECT_OK(cudaMallocHost(&board, sizeof *board));
  EXPECT_OK(cudaMalloc(&device_one, sizeof *device_one));
  // A GPU loads code on first use, which would wait for the gates.
  EXPECT_OK(cudaMemset(device_one, 1, sizeof *device_one));
  look_and_set_kernel<<<1, 1>>>(board, 0);
  EXPECT_OK(cudaDeviceSynchronize());
  for (unsigned seed = 0; seed < programs; ++seed) Program(seed).run();
}
