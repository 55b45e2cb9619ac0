// An access at time t happens before a thread's next access if the thread made it, if t is earlier than the last
// barrier of their common block or warp, or if the thread's vector clock has a time later than t for the thread that
// made it. Such a barrier only records its time, so a kernel with no other synchronization needs no vector clocks.
#pragma once

#include "interp/sanitize/races/semantics.h"
#include "interp/sanitize/races/vector_clock.h"

namespace ptxrun::sanitize {

/// What a release passes to an acquire.
struct View {
  VectorClock accesses;
  VectorClock proxy_fenced;  ///< The accesses that fence.proxy.async has followed.
  /// Accesses that are over, though nothing has released what they stored. Libraries hand a buffer back to another
  /// block by an arrival that is relaxed, or of the block's scope.
  VectorClock completed;

  explicit operator bool() const { return accesses || proxy_fenced || completed; }
  bool operator==(const View&) const = default;
  void join(const View& other) {
    accesses.join(other.accesses);
    proxy_fenced.join(other.proxy_fenced);
    completed.join(other.completed);
  }
  void join_as_completed(const View& other) {
    completed.join(other.accesses);
    completed.join(other.completed);
  }
};

/// One thread's clocks. A barrier passes on all of them, since a fence and its access may be in different threads.
struct ThreadClocks {
  View ordered;                        ///< What happens before the thread's next access.
  std::array<View, kScopes> fenced;    ///< What a strong write releases, thanks to an earlier fence.
  std::array<View, kScopes> observed;  ///< What a fence acquires, thanks to an earlier strong read.

  bool operator==(const ThreadClocks&) const = default;
  void join(const ThreadClocks& other) {
    ordered.join(other.ordered);
    for (size_t scope = 0; scope < kScopes; ++scope) {
      fenced[scope].join(other.fenced[scope]);
      observed[scope].join(other.observed[scope]);
    }
  }
};

/// The clocks of one block's threads. Threads whose clocks are equal share them.
class BlockClocks {
 public:
  BlockClocks(Agent agent, uint32_t warps) : agent_(agent), warps_(warps) {}

  Agent agent() const { return agent_; }
  Time now() const { return now_; }
  Time barrier_time() const { return barrier_time_; }
  Time warp_barrier_time(uint32_t warp) const { return warp_barrier_times_[warp]; }
  /// A time for an access that the warp's latest barrier orders before all its lanes.
  Time before_warp_barrier(uint32_t warp) const { return warp_barrier_times_[warp] - 1; }
  /// False while no thread has fenced, and the barriers' times give all the order that there is.
  bool has_clocks() const { return !threads_.empty(); }

  /// Those of a warp's `lanes` whose accesses at `time` do not happen before `thread`'s next.
  Lanes unordered(uint32_t thread, Agent agent, uint32_t warp, Lanes lanes, Time time) const {
    if (agent == agent_) {
      if (time < barrier_time_) return 0;
      if (warp == thread / kWarpSize) {
        lanes &= ~lane_bit(thread);
        if (lanes == 0 || time < warp_barrier_times_[warp]) return 0;
      }
    }
    return threads_.empty() ? lanes : of(thread).ordered.accesses.unordered(agent, warp, lanes, time);
  }

  /// Like unordered(), for accesses that need no release and only have to be over, such as loads.
  Lanes incomplete(uint32_t thread, Agent agent, uint32_t warp, Lanes lanes, Time time) const {
    if (agent == agent_ && warp == thread / kWarpSize) {
      if (time < collective_times_[warp]) return 0;
      if (!partial_collectives_.empty() && time < partial_collectives_[thread].time)
        lanes &= ~partial_collectives_[thread].members;
    }
    lanes = unordered(thread, agent, warp, lanes, time);
    return lanes == 0 || threads_.empty() ? lanes : of(thread).ordered.completed.unordered(agent, warp, lanes, time);
  }

  /// Those of `lanes` whose accesses no fence by `thread` would acquire either, given what it has read so far.
  Lanes unobserved(uint32_t thread, Agent agent, uint32_t warp, Lanes lanes, Time time) const;

  const ThreadClocks& of(uint32_t thread) const;
  /// What a release by the threads passes on.
  View view_of(const ThreadSet& threads);
  /// Joins the threads' clocks, and their own accesses so far, into `into`.
  void release_into(const ThreadSet& threads, ThreadClocks& into);

  /// Runs a release fence for the first `scopes` scopes.
  void fence(const ThreadSet& threads, size_t scopes);
  /// What a strong write by the threads releases, thanks to a fence.
  View fenced(const ThreadSet& threads, size_t scope) const;

  /// Calls `change(ThreadClocks&)`, once for each run of threads that share their clocks.
  void update(const ThreadSet& threads, const auto& change) {
    threads_.resize(size_t{warps_} * kWarpSize);
    std::optional<Shared> before;
    Shared after;
    threads.for_each([&](uint32_t thread) {
      if (before != threads_[thread]) {
        before = threads_[thread];
        ThreadClocks changed = of(thread);
        change(changed);
        after = changed == of(thread) ? *before : std::make_shared<const ThreadClocks>(std::move(changed));
      }
      threads_[thread] = after;
    });
  }

  /// Each of the threads releases to, and acquires from, all the others.
  void synchronize(const ThreadSet& threads, ThreadClocks from_others = {});
  /// These two include the threads that have exited.
  void synchronize_warp(uint32_t warp);
  void synchronize_block();
  /// A shuffle or a vote releases no stores. But libraries count on it to show that loads are over, and to pass on
  /// what one lane has acquired.
  void run_collective(uint32_t warp, Lanes members);

 private:
  struct PartialCollective {
    Lanes members = 0;
    Time time = 0;
  };
  using Shared = std::shared_ptr<const ThreadClocks>;

  void add_barrier_times(uint32_t warp, View& view) const;
  void add_own_accesses(const ThreadSet& threads, View& view);
  void gather(const ThreadSet& threads, ThreadClocks& into) const;
  /// The join of one view of each of the threads.
  View gather_views(const ThreadSet& threads, const auto& view_in) const;
  void add_fenced_accesses(const ThreadSet& threads, size_t scope, View& view) const;
  void gather_fences(const ThreadSet& threads, ThreadClocks& into) const;
  /// Gives each of the threads the join of all their clocks.
  void join_clocks(const ThreadSet& threads, bool with_fences);
  void share(const ThreadSet& threads, ThreadClocks clocks);

  Agent agent_;
  uint32_t warps_;
  Time now_ = 0;
  Time barrier_time_ = 0;
  Time last_fence_ = 0;
  std::array<Time, kMaxWarps> warp_barrier_times_{};
  std::array<Time, kMaxWarps> collective_times_{};      ///< Of each warp's latest collective of all 32 lanes.
  std::vector<PartialCollective> partial_collectives_;  ///< Each thread's latest with fewer members.
  std::vector<Shared> threads_;                         ///< Empty, or null, until a thread needs clocks.
  /// When each thread last fenced. It is kept apart, so that threads that fence together can still share their clocks.
  std::array<std::vector<Time>, kScopes> fenced_at_;
};

}  // namespace ptxrun::sanitize
