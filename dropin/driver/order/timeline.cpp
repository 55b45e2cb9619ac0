#include "dropin/driver/order/timeline.h"

#include <utility>

#include "dropin/driver/order/host_accesses.h"
#include "dropin/driver/queues.h"
#include "dropin/driver/settings.h"

namespace ptxrun::dropin {
namespace {

struct Clocks {
  Timeline host;
  std::map<uint64_t, VectorClock> submitted;  ///< For each unfinished task, oldest first: the host's clock at its call.
  std::vector<uint64_t> chain_ends;           ///< The time of each chain's last operation.
  uint64_t time = 0;
};

thread_local Timeline* current_timeline = nullptr;

bool is_blocking(const CUstream_st& stream) { return (stream.flags & CU_STREAM_NON_BLOCKING) == 0; }

/// Keeps a stream's clocks up to date around one task, even if that throws.
class Turn {
 public:
  Turn(CUstream_st& stream, uint64_t ticket) : stream_(stream), ticket_(ticket), scope_(&stream.timeline) {
    // Later work of the streams that it follows has had to wait for it, so their clocks hold only earlier work.
    const CUctx_st& context = *stream.context;
    follow(the<Clocks>().submitted.at(ticket));
    follow(context.clocks.awaited);
    if (is_blocking(stream))
      follow(stream.is_legacy() ? context.clocks.blocking : context.legacy_stream->timeline.clock);
  }
  ~Turn() {
    ContextClocks& clocks = stream_.context->clocks;
    clocks.finished.join(stream_.timeline.clock);
    if (is_blocking(stream_)) clocks.blocking.join(stream_.timeline.clock);
    the<Clocks>().submitted.erase(ticket_);
    update_guards();
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;

 private:
  CUstream_st& stream_;
  uint64_t ticket_;
  Timeline::Scope scope_;
};

}  // namespace

Timeline* Timeline::current() { return current_timeline; }

Stamp Timeline::advance() {
  std::vector<uint64_t>& ends = the<Clocks>().chain_ends;
  if (chain >= ends.size() || !clock.covers({chain, ends[chain]})) {
    const auto vacant = std::ranges::find_if(clock.latest(), [&](Stamp each) { return each.time == ends[each.chain]; });
    chain = vacant != clock.latest().end() ? vacant->chain : static_cast<uint32_t>(ends.size());
    if (chain == ends.size()) ends.push_back(0);
  }
  const Stamp stamp{chain, ends[chain] = ++the<Clocks>().time};
  clock.add(stamp);
  return stamp;
}

Timeline::Scope::Scope(Timeline* timeline) : outer_(std::exchange(current_timeline, timeline)) {}
Timeline::Scope::~Scope() { current_timeline = outer_; }

std::function<void()> on_timeline(CUstream_st& stream, std::function<void()> task) {
  if (!is_sanitizing()) return task;
  const uint64_t ticket = ++the<Clocks>().time;
  the<Clocks>().submitted[ticket] = host_clock();
  return [&stream, ticket, task = std::move(task)] {
    const Turn turn(stream, ticket);
    task();
  };
}

void follow(const VectorClock& clock) {
  if (current_timeline != nullptr) return current_timeline->clock.join(clock);
  host_follows(clock);
  update_guards();
}

void follow(const CUstream_st& stream) {
  follow(stream.timeline.clock);
  if (stream.is_legacy()) follow(stream.context->clocks.blocking);
}

const VectorClock& host_clock() { return the<Clocks>().host.clock; }

Stamp advance_host() { return the<Clocks>().host.advance(); }

void host_follows(const VectorClock& clock) {
  VectorClock& host = the<Clocks>().host.clock;
  if (std::ranges::all_of(clock.latest(), [&](Stamp each) { return host.covers(each); })) return;
  host.join(clock);
  review_all_guards();
}

const VectorClock& settled_clock() {
  const Clocks& clocks = the<Clocks>();
  return clocks.submitted.empty() ? clocks.host.clock : clocks.submitted.begin()->second;
}

}  // namespace ptxrun::dropin
