// Random programs of streams, events, graphs and waits, against a model that keeps the set of all that each step follows.
// Each piece of work writes a buffer of its own and reads an earlier one, as does the host. The sanitizer must report a
// race exactly where the model has no order between that write and that read.
#include <dlfcn.h>

#include <array>
#include <bitset>
#include <cstring>
#include <optional>
#include <random>

#include "tests/dropin/programs/expect.cuh"
#include "tests/dropin/programs/follow.cuh"

constexpr int kCalls = 40;
constexpr int kMostBuffers = 2 * kCalls + 1;
constexpr int kEvents = 3;
constexpr int kWords = 32;
enum Stream { kLegacy, kPerThread, kBlocking, kOtherBlocking, kNonBlocking, kOtherNonBlocking, kStreams };

/// The buffers whose writes have happened before.
using Written = std::bitset<kMostBuffers>;

static std::array<cudaStream_t, kStreams> streams = {cudaStreamLegacy, cudaStreamPerThread};
static std::array<int*, kMostBuffers> buffers;
static int races, ordered;

static __global__ void pass_on(const int* from, int* to) { to[threadIdx.x] = from[threadIdx.x]; }

class Program {
 public:
  explicit Program(unsigned seed) : seed_(seed), random_(seed) {
    for (cudaEvent_t& event : events_) EXPECT_OK(cudaEventCreate(&event));
  }

  void run() {
    for (int call = 0; call < kCalls; ++call) {
      is_racy_ = false;
      make_call(below(kStreams), below(kEvents));
      static const auto take = reinterpret_cast<const char* (*)()>(
          dlsym(dlopen("libcuda.so.1", RTLD_NOW), "ptxrunTakeFindings"));
      if ((std::strstr(take(), ": race: ") != nullptr) == is_racy_) continue;
      std::printf("program %u, call %d: %s\n", seed_, call, is_racy_ ? "a race was missed" : "a false report");
      std::exit(EXIT_FAILURE);
    }
    EXPECT_OK(cudaDeviceSynchronize());
  }

 private:
  int below(int count) { return static_cast<int>(random_() % count); }

  /// What a new operation in the stream follows.
  Written& enter(int stream) {
    for (int other = 0; other < kNonBlocking && stream < kNonBlocking; ++other) {
      if (stream == kLegacy || other == kLegacy) in_stream_[stream] |= in_stream_[other];
    }
    return in_stream_[stream] |= host_;
  }

  int read_after(const Written& order) {
    const int source = std::max(0, used_ - 1 - below(6));
    is_racy_ |= !order[source];
    ++(order[source] ? ordered : races);
    return source;
  }

  void add_work(cudaStream_t stream, Written& order, bool is_kernel) {
    const int* const from = buffers[read_after(order)];
    int* const to = buffers[used_];
    order.set(used_++);
    if (is_kernel) return pass_on<<<1, kWords, 0, stream>>>(from, to);
    EXPECT_OK(cudaMemcpyAsync(to, from, kWords * sizeof(int), cudaMemcpyDefault, stream));
  }

  /// Two branches, which an edge may put in a row.
  void add_graph(int stream) {
    const cudaStream_t left = streams[kNonBlocking], right = streams[kOtherNonBlocking];
    Written& order = enter(stream);
    Written right_order = order;
    EXPECT_OK(cudaStreamBeginCapture(left, cudaStreamCaptureModeRelaxed));
    follow(right, left);
    add_work(left, order, true);
    if (below(2) == 0) follow(right, left), right_order = order;
    add_work(right, right_order, true);
    follow(left, right);
    order |= right_order;
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    EXPECT_OK(cudaStreamEndCapture(left, &graph));
    EXPECT_OK(cudaGraphInstantiate(&executable, graph));
    EXPECT_OK(cudaGraphLaunch(executable, streams[stream]));
  }

  /// A buffer is reported to the host only once.
  void read_on_host() {
    const int source = read_after(host_ | looked_at_);
    looked_at_.set(source);
    EXPECT(*static_cast<volatile int*>(buffers[source]) == 0);
  }

  void make_call(int stream, int event) {
    const int choice = below(20);
    if (choice < 6) {
      add_work(streams[stream], enter(stream), choice < 4);
    } else if (choice < 7) {
      add_graph(stream);
    } else if (choice < 11) {
      recorded_[event] = enter(stream);
      EXPECT_OK(cudaEventRecord(events_[event], streams[stream]));
    } else if (choice < 15) {
      if (recorded_[event]) enter(stream) |= *recorded_[event];
      EXPECT_OK(cudaStreamWaitEvent(streams[stream], events_[event]));
    } else if (choice < 16) {
      host_ |= recorded_[event].value_or(Written());
      EXPECT_OK(below(2) == 0 ? cudaEventSynchronize(events_[event]) : cudaEventQuery(events_[event]));
    } else if (choice < 17) {
      host_ |= stream == kLegacy ? enter(stream) : in_stream_[stream];
      EXPECT_OK(below(2) == 0 ? cudaStreamSynchronize(streams[stream]) : cudaStreamQuery(streams[stream]));
    } else {
      read_on_host();
    }
  }

  unsigned seed_;
  std::mt19937 random_;
  std::array<cudaEvent_t, kEvents> events_ = {};
  std::array<Written, kStreams> in_stream_;
  std::array<std::optional<Written>, kEvents> recorded_;
  Written host_ = 1;
  Written looked_at_;
  int used_ = 1;
  bool is_racy_ = false;
};

int main(int, char** words) {
  for (int i = kBlocking; i < kStreams; ++i)
    EXPECT_OK(cudaStreamCreateWithFlags(&streams[i], i < kNonBlocking ? cudaStreamDefault : cudaStreamNonBlocking));
  for (int*& buffer : buffers) {
    EXPECT_OK(cudaMallocManaged(&buffer, kWords * sizeof(int)));
    std::memset(buffer, 0, kWords * sizeof(int));
  }
  const int programs = std::atoi(words[1]);
  for (int seed = 0; seed < programs; ++seed) Program(seed).run();
  EXPECT(races > programs && ordered > programs);
  std::puts("agreed");
}
